; Intrinsics that MLIR has operations of its own for.
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define i32 @integers(i32 %a, i32 %b, <4 x i32> %v) {
  %abs = call i32 @llvm.abs.i32(i32 %a, i1 true)
  %leading = call i32 @llvm.ctlz.i32(i32 %abs, i1 false)
  %trailing = call i32 @llvm.cttz.i32(i32 %leading, i1 true)
  %count = call i32 @llvm.ctpop.i32(i32 %trailing)
  %swapped = call i32 @llvm.bswap.i32(i32 %count)
  %funnel = call i32 @llvm.fshl.i32(i32 %swapped, i32 %a, i32 %b)
  %least = call i32 @llvm.umin.i32(i32 %funnel, i32 %b)
  %saturated = call i32 @llvm.sadd.sat.i32(i32 %least, i32 %b)
  %both = call { i32, i1 } @llvm.umul.with.overflow.i32(i32 %saturated, i32 %b)
  %product = extractvalue { i32, i1 } %both, 0
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %v)
  %order = call i8 @llvm.scmp.i8.i32(i32 %sum, i32 %product)
  %wide = sext i8 %order to i32
  %likely = call i32 @llvm.expect.i32(i32 %wide, i32 1)
  ret i32 %likely
}

define float @floats(float %a, float %b, <2 x float> %v) {
  %root = call afn float @llvm.sqrt.f32(float %a)
  %fused = call float @llvm.fmuladd.f32(float %root, float %a, float %b)
  %signed = call float @llvm.copysign.f32(float %fused, float %b)
  %most = call float @llvm.maxnum.f32(float %signed, float %b)
  %even = call float @llvm.roundeven.f32(float %most)
  %sum = call reassoc float @llvm.vector.reduce.fadd.v2f32(float %even, <2 x float> %v)
  %class = call i1 @llvm.is.fpclass.f32(float %sum, i32 516)
  %rounded = call i64 @llvm.llrint.i64.f32(float %sum)
  %clamped = call i32 @llvm.fptosi.sat.i32.f32(float %sum)
  %chosen = select i1 %class, float %sum, float %b
  ret float %chosen
}

define void @memory(ptr %p, ptr addrspace(1) %q, i32 %n) {
  %slot = alloca [8 x i32], align 4
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  call void @llvm.memset.p0.i64(ptr align 4 %slot, i8 1, i64 32, i1 false)
  call void @llvm.memcpy.p1.p0.i32(ptr addrspace(1) align 4 %q, ptr align 4 %slot, i32 32, i1 false), !alias.scope !0
  call void @llvm.memmove.p0.p0.i32(ptr %p, ptr %slot, i32 %n, i1 true)
  call void @llvm.memcpy.inline.p0.p0.i64(ptr %p, ptr %slot, i64 4, i1 false)
  call void @llvm.memset.inline.p0.i64(ptr %p, i8 0, i64 4, i1 false)
  call void @llvm.lifetime.end.p0(ptr %slot)
  %rounded = call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 -16)
  %small = icmp ult i32 %n, 100
  call void @llvm.assume(i1 %small)
  call void @llvm.prefetch.p0(ptr %rounded, i32 0, i32 3, i32 1)
  %mask = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i32(i32 0, i32 %n)
  %steps = call <4 x i32> @llvm.stepvector.v4i32()
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %steps, ptr align 16 %rounded, <4 x i1> %mask)
  %top = call ptr @llvm.stacksave.p0()
  call void @llvm.stackrestore.p0(ptr %top)
  call void @llvm.ubsantrap(i8 3)
  call void @llvm.trap()
  unreachable
}

define i32 @warp(i32 %a, i1 %c) {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  %block = call range(i32 0, 64) i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %moved = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %lane, i32 %block, i32 31)
  %votes = call i32 @llvm.nvvm.vote.ballot.sync(i32 %moved, i1 %c)
  ret i32 %votes
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
