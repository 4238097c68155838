fuzz_target(y4m y4m.c)
