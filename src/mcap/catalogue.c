#include "mcap/catalogue.h"

#include <stdlib.h>

#include "base/memory.h"

typedef struct catalogue_block {
    struct catalogue_block *next;
    max_align_t content[];
} catalogue_block;

typedef struct metadata_entry {
    struct metadata_entry *next;
    const char *name, *key, *value;
} metadata_entry;

static void *catalogue_allocate(catalogue *catalogue, size_t size) {
    catalogue_block *block = memory_zeroed(1, sizeof *block + size);
    block->next = catalogue->blocks;
    catalogue->blocks = block;
    catalogue->bytes += sizeof *block + size;
    return block->content;
}

void catalogue_free(catalogue *catalogue) {
    for (catalogue_block *block = catalogue->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(catalogue->schemas_by_id.items);
    free(catalogue->channels_by_id.items);
    free(catalogue->channels);
}

const char *catalogue_keep(catalogue *catalogue, byte_view text) {
    return memcpy(catalogue_allocate(catalogue, text.size + 1), text.bytes, text.size);
}

static void *id_table_get(const id_table *table, uint64_t id) {
    return id < table->size ? table->items[id] : NULL;
}

static void id_table_set(id_table *table, size_t id, void *item) {
    if (id >= table->size) {
        size_t size = 2 * id + 1;
        table->items = memory_resize(table->items, size, sizeof(void *));
        memset(table->items + table->size, 0, (size - table->size) * sizeof(void *));
        table->size = size;
    }
    table->items[id] = item;
}

static bool catalogue_has_room(const catalogue *catalogue, byte_view content, error *error) {
    return catalogue->bytes + content.size <= CATALOGUE_MAX_BYTES ||
           error_set(error, ERROR_INPUT, "its schemas, channels and metadata pass the limit of %zu MiB",
                     CATALOGUE_MAX_BYTES >> 20);
}

/* A schema is kept as the channel that its channels start as. */
static bool catalogue_add_schema(catalogue *catalogue, byte_view content, error *error) {
    fields fields = {.rest = content};
    uint64_t id = fields_number(&fields, 2);
    byte_view name = fields_counted(&fields);
    byte_view encoding = fields_counted(&fields);
    byte_view data = fields_counted(&fields);
    if (fields.is_overrun)
        return error_set(error, ERROR_INPUT, "a schema's fields are longer than its record");
    if (id == 0 || id_table_get(&catalogue->schemas_by_id, id))
        return true;
    if (!catalogue_has_room(catalogue, content, error))
        return false;
    mcap_channel *schema = catalogue_allocate(catalogue, sizeof *schema);
    schema->schema_name = catalogue_keep(catalogue, name);
    schema->schema_encoding = catalogue_keep(catalogue, encoding);
    schema->schema = (byte_view){(const uint8_t *)catalogue_keep(catalogue, data), data.size};
    id_table_set(&catalogue->schemas_by_id, id, schema);
    return true;
}

static bool catalogue_add_channel(catalogue *catalogue, byte_view content, error *error) {
    static const mcap_channel NO_SCHEMA = {
        .schema_name = "", .schema_encoding = "", .schema.bytes = (uint8_t *)""};
    fields fields = {.rest = content};
    uint64_t id = fields_number(&fields, 2);
    uint64_t schema_id = fields_number(&fields, 2);
    byte_view topic = fields_counted(&fields);
    byte_view encoding = fields_counted(&fields);
    if (fields.is_overrun)
        return error_set(error, ERROR_INPUT, "a channel's fields are longer than its record");
    if (catalogue_channel(catalogue, id))
        return true;
    const mcap_channel *schema = schema_id ? id_table_get(&catalogue->schemas_by_id, schema_id) : &NO_SCHEMA;
    if (!schema)
        return error_set(error, ERROR_INPUT, "a channel has schema %d, which was never defined",
                         (int)schema_id);
    if (!catalogue_has_room(catalogue, content, error))
        return false;
    mcap_channel *channel = catalogue_allocate(catalogue, sizeof *channel);
    *channel = *schema;
    channel->number = catalogue->channel_count++;
    channel->topic = catalogue_keep(catalogue, topic);
    channel->message_encoding = catalogue_keep(catalogue, encoding);
    id_table_set(&catalogue->channels_by_id, id, channel);
    if ((channel->number & (channel->number - 1)) == 0)
        catalogue->channels = memory_resize(catalogue->channels, 2 * (size_t)channel->number, sizeof(void *));
    catalogue->channels[channel->number] = channel;
    return true;
}

static bool catalogue_add_metadata(catalogue *catalogue, byte_view content, error *error) {
    fields record = {.rest = content};
    byte_view name = fields_counted(&record);
    fields map = {.rest = fields_counted(&record)};
    if (!catalogue_has_room(catalogue, content, error))
        return false;
    const char *kept_name = catalogue_keep(catalogue, name);
    while (map.rest.size > 0) {
        byte_view key = fields_counted(&map);
        byte_view value = fields_counted(&map);
        if (map.is_overrun)
            break;
        if (!catalogue_has_room(catalogue, value, error))
            return false;
        metadata_entry *entry = catalogue_allocate(catalogue, sizeof *entry);
        *entry = (metadata_entry){catalogue->metadata, kept_name, catalogue_keep(catalogue, key),
                                  catalogue_keep(catalogue, value)};
        catalogue->metadata = entry;
    }
    return !(record.is_overrun || map.is_overrun) ||
           error_set(error, ERROR_INPUT, "a metadata record's fields are longer than it is");
}

bool catalogue_add(catalogue *catalogue, opcode op, byte_view content, error *error) {
    switch (op) {
    case OP_SCHEMA:
        return catalogue_add_schema(catalogue, content, error);
    case OP_CHANNEL:
        return catalogue_add_channel(catalogue, content, error);
    case OP_METADATA:
        return catalogue_add_metadata(catalogue, content, error);
    default:
        return true;
    }
}

const mcap_channel *catalogue_channel(const catalogue *catalogue, uint64_t id) {
    return id_table_get(&catalogue->channels_by_id, id);
}

const char *catalogue_metadata(const catalogue *catalogue, const char *name, const char *key) {
    for (const metadata_entry *entry = catalogue->metadata; entry; entry = entry->next)
        if (strcmp(entry->name, name) == 0 && strcmp(entry->key, key) == 0)
            return entry->value;
    return NULL;
}

bool catalogue_parse_message(const catalogue *catalogue, byte_view content, mcap_message *message,
                             error *error) {
    fields fields = {.rest = content};
    uint64_t id = fields_number(&fields, 2);
    fields_number(&fields, 4); /* the sequence number */
    message->channel = catalogue_channel(catalogue, id);
    message->log_time_ns = fields_number(&fields, 8);
    message->publish_time_ns = fields_number(&fields, 8);
    message->data = fields.rest;
    if (fields.is_overrun)
        return error_set(error, ERROR_INPUT, "a message is shorter than its fields");
    return message->channel ||
           error_set(error, ERROR_INPUT, "a message is on channel %d, which was never defined", (int)id);
}
