// A Linux program without a C library. For each image of its memory on standard input, it calls the kernel and writes
// the image back.

enum { READ = 63, WRITE = 64, EXIT = 93, OPERAND_BYTES = 2048, TABLE_BYTES = 1 << 18 };

unsigned char operands[OPERAND_BYTES] __attribute__((aligned(128)));
unsigned char table[TABLE_BYTES] __attribute__((aligned(128)));

void kernel(void *operands, void *table);

static long system_call(long number, long first, void *second, long third) {
  long result;
  __asm__ volatile("r6 = %1; r0 = %2; r1 = %3; r2 = %4; trap0(#1); %0 = r0"
                   : "=r"(result)
                   : "r"(number), "r"(first), "r"(second), "r"(third)
                   : "r0", "r1", "r2", "r6", "memory");
  return result;
}

static void transfer(long direction, unsigned char *bytes, long left) {
  while (left > 0) {
    long done = system_call(direction, direction == WRITE, bytes, left);
    if (done <= 0) system_call(EXIT, done < 0, 0, 0);
    bytes += done;
    left -= done;
  }
}

void _start(void) {
  for (;;) {
    transfer(READ, operands, OPERAND_BYTES);
    transfer(READ, table, TABLE_BYTES);
    // The last byte of the operands says how far into the table the kernel's pointer is.
    kernel(operands, table + operands[OPERAND_BYTES - 1]);
    transfer(WRITE, operands, OPERAND_BYTES);
    transfer(WRITE, table, TABLE_BYTES);
  }
}
