fuzz_target(bag bag.c)
