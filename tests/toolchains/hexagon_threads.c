// A Linux program without a C library. Its threads all gather at once, each from indices of its own, and it fails if
// one gets a wrong lane.

enum { EXIT = 93, EXIT_GROUP = 94, YIELD = 124, CLONE = 220, AS_THREAD = 0x50f00 };
enum { THREADS = 4, ROUNDS = 50000, LANES = 32, TABLE_WORDS = 256, STACK_BYTES = 1 << 14 };

// It replaces each index with that word of the table.
void kernel(unsigned *indices, const unsigned *table);

static unsigned table[TABLE_WORDS] __attribute__((aligned(128)));
static char stacks[THREADS][STACK_BYTES] __attribute__((aligned(128)));
static _Atomic unsigned started, finished;

static void system_call(long number, long argument) {
  __asm__ volatile("r6 = %0; r0 = %1; trap0(#1)" : : "r"(number), "r"(argument) : "r0", "r6", "memory");
}

static void work(void) {
  unsigned lanes[LANES] __attribute__((aligned(128))), first = started++ * LANES;
  while (started < THREADS) system_call(YIELD, 0);
  for (int round = 0; round < ROUNDS; round++) {
    for (int lane = 0; lane < LANES; lane++) lanes[lane] = first + lane;
    kernel(lanes, table);
    for (int lane = 0; lane < LANES; lane++)
      if (lanes[lane] != table[first + lane]) system_call(EXIT_GROUP, 1);
  }
  if (++finished == THREADS) system_call(EXIT_GROUP, 0);
  system_call(EXIT, 2);
}

// The new thread goes straight to its work, since its stack has no frame to return to.
static void spawn(char *stack) {
  long id;
  __asm__ volatile("r6 = %1; r0 = %2; r1 = %3; trap0(#1); p0 = cmp.eq(r0, #0); if (p0) jumpr %4; %0 = r0"
                   : "=r"(id)
                   : "r"(CLONE), "r"(AS_THREAD), "r"(stack + STACK_BYTES), "r"(work)
                   : "r0", "r1", "r6", "p0", "memory");
  if (id < 0) system_call(EXIT_GROUP, 3);
}

void _start(void) {
  for (unsigned at = 0; at < TABLE_WORDS; at++) table[at] = ~at;
  for (int thread = 1; thread < THREADS; thread++) spawn(stacks[thread]);
  work();
}
