; Each work item changes its own 128 bytes, through loops, switches, calls, aggregates, variables and masked accesses.

%record = type <{ i8, i32, [2 x i16] }>

@primes = internal addrspace(2) constant [4 x { i8, i32 }] [
  { i8, i32 } { i8 2, i32 3 }, { i8, i32 } { i8 5, i32 -7 }, { i8, i32 } zeroinitializer, { i8, i32 } { i8 -1, i32 11 }]
@letters = internal addrspace(2) constant [4 x i8] c"wxyz"

declare i64 @_Z13get_global_idj(i32)

define internal spir_func { i32, i1 } @mix(i32 %a, i8 signext %b, ptr %note) {
  %wide = sext i8 %b to i32
  %sum = add i32 %a, %wide
  %is_negative = icmp slt i32 %sum, 0
  store i1 %is_negative, ptr %note
  %first = insertvalue { i32, i1 } poison, i32 %sum, 0
  %both = insertvalue { i32, i1 } %first, i1 %is_negative, 1
  ret { i32, i1 } %both
}

define spir_kernel void @k(ptr addrspace(1) %buffer) {
entry:
  %note = alloca i1
  %copy = alloca [16 x i8], align 4
  %id = call i64 @_Z13get_global_idj(i32 0)
  %own = getelementptr [128 x i8], ptr addrspace(1) %buffer, i64 %id
  %record = load %record, ptr addrspace(1) %own, align 1
  %byte = extractvalue %record %record, 0
  %word = extractvalue %record %record, 1
  %kind = or i8 %byte, -4
  switch i8 %kind, label %loop [ i8 -1, label %other  i8 -2, label %other  i8 -3, label %loop ]

never:
  br label %loop

other:
  %row = and i32 %word, 3
  %prime_at = getelementptr [4 x { i8, i32 }], ptr addrspace(2) @primes, i32 0, i32 %row, i32 1
  %prime = load i32, ptr addrspace(2) %prime_at
  br label %loop

loop:
  %sum = phi i32 [ 1, %entry ], [ 1, %entry ], [ %prime, %other ], [ 9, %never ], [ %next, %loop ]
  %cursor = phi ptr addrspace(1) [ %own, %entry ], [ %own, %entry ], [ %own, %other ], [ null, %never ], [ %after, %loop ]
  %term = load i8, ptr addrspace(1) %cursor
  %pair = call spir_func { i32, i1 } @mix(i32 %sum, i8 signext %term, ptr %note)
  %next = extractvalue { i32, i1 } %pair, 0
  %after = getelementptr i8, ptr addrspace(1) %cursor, i8 3
  %end = getelementptr i8, ptr addrspace(1) %own, i64 20
  %goes_on = icmp ult ptr addrspace(1) %after, %end
  br i1 %goes_on, label %loop, label %done

done:
  %was_negative = load i1, ptr %note
  %letter = load i8, ptr addrspace(2) getelementptr (i8, ptr addrspace(2) @letters, i64 2)
  %mark = select i1 %was_negative, i8 %letter, i8 0
  %marked = insertvalue %record %record, i8 %mark, 0
  %summed = insertvalue %record %marked, i32 %next, 1
  store volatile %record %summed, ptr addrspace(1) %end, align 1

  call void @llvm.memset.p0.i64(ptr align 4 %copy, i8 0, i64 16, i1 false)
  %length = and i32 %word, 15
  call void @llvm.memcpy.p0.p1.i32(ptr %copy, ptr addrspace(1) %own, i32 %length, i1 false)
  %copied = load <4 x i32>, ptr %copy, align 4

  %mask = trunc <4 x i32> %copied to <4 x i1>
  %from = getelementptr i8, ptr addrspace(1) %own, i64 32
  %to = getelementptr i8, ptr addrspace(1) %own, i64 64
  %some = call <4 x i32> @llvm.masked.load.v4i32.p1(ptr addrspace(1) align 16 %from, <4 x i1> %mask, <4 x i32> %copied)
  call void @llvm.masked.store.v4i32.p1(<4 x i32> %some, ptr addrspace(1) align 16 %to, <4 x i1> <i1 1, i1 1, i1 0, i1 1>)
  ret void
}
