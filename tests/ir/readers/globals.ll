; Variables, constants, attributes, calls and assembly.
target datalayout = "e-p3:32:32-p6:32:32-i64:64-i128:128-i256:256-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

module asm ".global .u32 from_assembly;"

%node = type { ptr, i8 }
%"packed<odd>" = type <{ i8, i32, {} }>

@text = private unnamed_addr addrspace(1) constant [7 x i8] c"\22a\\\0A\FF;\00", align 1
@question = private unnamed_addr addrspace(1) constant [11 x i8] c"__CUDA_FTZ\00"
@tile = internal addrspace(3) global [4 x [8 x half]] undef, align 16
@dynamic = external addrspace(3) global [0 x i8], align 16
@settings = addrspace(4) externally_initialized global { i32, double } zeroinitializer, align 8
@wide = addrspace(1) global i128 -170141183460469231731687303715884105728
@flags = addrspace(1) global [3 x i1] [i1 true, i1 false, i1 true]
@halves = weak addrspace(1) global [3 x half] [half 0xH3C00, half 0xH0001, half 0xHFE01]
@brains = weak_odr addrspace(1) constant <2 x bfloat> <bfloat 0xR7F80, bfloat 0xR3F81>
@doubles = linkonce_odr addrspace(1) constant [3 x double] [double 0x0000000000000001, double 1.0e+300, double 0x7FF0000000000001]
@matrix = addrspace(1) constant [2 x [2 x i16]] [[2 x i16] [i16 1, i16 -2], [2 x i16] zeroinitializer]
@tentative = common addrspace(1) global i32 0, align 4
@odd = addrspace(1) global %"packed<odd>" <{ i8 1, i32 2, {} zeroinitializer }>
@last = addrspace(1) global %node { ptr null, i8 7 }
@list = addrspace(1) global [2 x %node] [%node { ptr addrspacecast (ptr addrspace(1) @last to ptr), i8 1 }, %node zeroinitializer]
@inside = addrspace(1) global ptr addrspace(1) getelementptr inbounds nuw (i8, ptr addrspace(1) @text, i64 2)
@number = addrspace(1) global i64 add (i64 ptrtoint (ptr addrspace(1) @last to i64), i64 8)
@handler = addrspace(1) global ptr @helper
@llvm.compiler.used = appending global [1 x ptr] [ptr @kernel], section "llvm.metadata"

declare i32 @vprintf(ptr, ptr)
declare i32 @__nvvm_reflect(ptr)
declare range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define internal noundef signext i8 @helper(i16 zeroext %a, ptr byval(%node) align 8 %copy) #0 {
  %field = getelementptr %node, ptr %copy, i32 0, i32 1
  %byte = load i8, ptr %field, align 1
  ret i8 %byte
}

define ptx_kernel void @kernel(ptr noalias readonly align 16 dereferenceable(64) %in, ptr nonnull dereferenceable_or_null(8) %out, i32 range(i32 -4, 4) %n, ptr byval(%node) align 8 "nvvm.grid_constant" %fixed) #1 {
  %thread = call range(i32 0, 128) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %direct = call noundef signext i8 @helper(i16 zeroext 3, ptr byval(%node) align 8 %in) #2
  %callee = load ptr, ptr addrspace(1) @handler, align 8
  %indirect = call signext i8 %callee(i16 zeroext 4, ptr byval(%node) align 8 %in)
  %printed = call i32 @vprintf(ptr addrspacecast (ptr addrspace(1) @text to ptr), ptr null)
  %flushes = call i32 @__nvvm_reflect(ptr addrspacecast (ptr addrspace(1) @question to ptr))
  %parts = call { i32, float } asm sideeffect "{\0A\09add.s32 $0, $2, $3; mov.b32 $1, 0; // \22x\22\0A}", "=r,=f,r,r,~{memory}"(i32 %thread, i32 %flushes)
  %float = extractvalue { i32, float } %parts, 1
  %fused = call nnan contract float @llvm.fma.f32(float %float, float %float, float 1.0)
  %product = fmul float %fused, %float
  call void asm "", ""()
  store float %product, ptr %out, align 4
  ret void
}

attributes #0 = { convergent noinline nounwind uwtable memory(argmem: read) "frame-pointer"="all" }
attributes #1 = { mustprogress norecurse "denormal-fp-math-f32"="preserve-sign,preserve-sign" "nvvm.maxntid"="128,2" "nvvm.minctasm"="2" "target-cpu"="sm_90" "target-features"="+ptx87,+sm_90" }
attributes #2 = { convergent nounwind }

!llvm.module.flags = !{!0}
!0 = !{i32 4, !"nvvm-reflect-ftz", i32 1}
