; Variables of each linkage, space and shape. Some point to others that come later.
@pointers = addrspace(1) global { ptr, ptr addrspace(1), i64, i64 } {
  ptr addrspacecast (ptr addrspace(4) @table to ptr),
  ptr addrspace(1) getelementptr ([3 x i32], ptr addrspace(1) @words, i64 0, i64 2), i64 -5, i64 0 }, align 8
@packed = addrspace(1) global <{ i8, ptr }> <{ i8 1, ptr @read }>, align 1
@first = addrspace(1) global ptr addrspace(1) @short
@nowhere = addrspace(1) global ptr null
@words = weak addrspace(1) global [3 x i32] [i32 1, i32 258, i32 0], align 4
@table = addrspace(4) constant [2 x { i8, i16 }] [{ i8, i16 } { i8 1, i16 -2 }, { i8, i16 } zeroinitializer], align 2
@.text = private addrspace(1) constant [3 x i8] c"a\0A\00"
@short = addrspace(1) global i16 -2
@long = linkonce_odr addrspace(1) global i64 -2
@wide = addrspace(1) global i128 18446744073709551617
@single = addrspace(1) global float 1.5
@double = addrspace(1) global double -0.0
@lanes = addrspace(1) global <2 x i16> <i16 1, i16 3>
@tentative = common addrspace(1) global i32 0
@managed = addrspace(1) global i32 3
@foreign = external addrspace(1) global i32
@dynamic = external addrspace(3) global [0 x i8], align 16
@of_one = internal addrspace(3) global [4 x i32] undef, align 4
@of_two = internal addrspace(3) global i32 undef

define i32 @read() {
  store ptr addrspace(1) @.text, ptr addrspace(3) @dynamic
  %word = load i32, ptr addrspace(3) @of_two
  ret i32 %word
}

define ptx_kernel void @write() {
  %word = load i32, ptr addrspace(1) @foreign
  store i32 %word, ptr addrspace(3) @of_one
  store i32 %word, ptr addrspace(3) @of_two
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{ptr addrspace(1) @managed, !"managed", i32 1}
