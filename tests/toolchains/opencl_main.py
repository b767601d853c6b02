"""Runs the kernel `k` of a SPIR-V module on PoCL: MODULE BUFFER ITEMS GROUP. It updates the file BUFFER."""

import sys
from pathlib import Path

import pyopencl as cl

module, contents, items, group = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue, memory = cl.CommandQueue(context), bytearray(contents.read_bytes())
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=memory)
program = cl.Program(context, module.read_bytes()).build()
cl.Kernel(program, "k")(queue, (items,), (group,), buffer)
cl.enqueue_copy(queue, memory, buffer).wait()
contents.write_bytes(memory)
