fuzz_target(pnm pnm.c)
