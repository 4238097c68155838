#include "wire/pose_tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "slamd.pb-c.h"

#define CODE_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

void pose_tally_add(pose_tally *tally, bool is_lost) {
    tally->pose_count++;
    tally->lost_count += is_lost;
    tally->is_last_lost = is_lost;
}

static finding_tally *tally_find(pose_tally *tally, const char *code) {
    for (int i = 0; i < tally->code_count; i++)
        if (strcmp(tally->findings[i].code, code) == 0)
            return &tally->findings[i];
    return NULL;
}

static finding_tally *tally_take(pose_tally *tally, const char *code) {
    char word[TALLY_CODE_BYTES];
    snprintf(word, sizeof word, "%s", *code ? code : "?");
    for (char *next = word; *next; next++)
        if (!strchr(CODE_CHARACTERS, *next))
            *next = '?';
    if (tally->code_count >= TALLY_MAX_CODES - 1 && !tally_find(tally, word))
        snprintf(word, sizeof word, "other");
    finding_tally *found = tally_find(tally, word);
    if (!found) {
        found = &tally->findings[tally->code_count++];
        snprintf(found->code, sizeof found->code, "%s", word);
    }
    return found;
}

void pose_tally_add_finding(pose_tally *tally, const char *code) {
    finding_tally *found = tally_take(tally, code);
    found->count += found->last_pose != tally->pose_count;
    found->last_pose = tally->pose_count;
}

void pose_tally_merge(pose_tally *tally, const pose_tally *later) {
    for (const finding_tally *added = later->findings; added < later->findings + later->code_count; added++) {
        finding_tally *found = tally_take(tally, added->code);
        found->count += added->count;
        found->last_pose = tally->pose_count + added->last_pose;
    }
    tally->pose_count += later->pose_count;
    tally->lost_count += later->lost_count;
    tally->is_last_lost = later->pose_count ? later->is_last_lost : tally->is_last_lost;
}

void pose_tally_add_message(pose_tally *tally, byte_view message) {
    Slamd__V1__Pose *pose = slamd__v1__pose__unpack(NULL, message.size, message.bytes);
    if (!pose)
        return;
    pose_tally_add(tally, pose->state == SLAMD__V1__POSE__STATE__LOST);
    for (size_t i = 0; i < pose->n_findings; i++)
        pose_tally_add_finding(tally, pose->findings[i]->code);
    slamd__v1__pose__free_unpacked(pose, NULL);
}

const char *pose_tally_format_findings(const pose_tally *tally, char text[TALLY_TEXT_BYTES]) {
    text[0] = '\0';
    for (int i = 0; i < tally->code_count; i++) {
        const finding_tally *finding = &tally->findings[i];
        size_t used = strlen(text);
        snprintf(text + used, TALLY_TEXT_BYTES - used, "%s%s in %" PRIu64 " frame%s",
                 i ? ", " : "; findings: ", finding->code, finding->count, finding->count == 1 ? "" : "s");
    }
    return text;
}
