; Every instruction, with every flag that LLVM 22 has for it.
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%pair = type { i32, [2 x float] }

define i32 @integers(i32 %a, i32 %b) {
  %add = add nuw nsw i32 %a, %b
  %sub = sub nsw i32 %add, -7
  %mul = mul nuw i32 %sub, %b
  %udiv = udiv exact i32 %mul, %a
  %sdiv = sdiv i32 %udiv, %b
  %urem = urem i32 %sdiv, 4294967295
  %srem = srem i32 %urem, %a
  %shl = shl nuw i32 %srem, 3
  %lshr = lshr exact i32 %shl, %b
  %ashr = ashr i32 %lshr, 1
  %and = and i32 %ashr, u0xFF00
  %or = or disjoint i32 %and, 1
  %xor = xor i32 %or, %a
  %less = icmp samesign ult i32 %xor, %b
  %frozen = freeze i1 %less
  %chosen = select i1 %frozen, i32 %xor, i32 undef
  ret i32 %chosen
}

define float @floats(float %a, float %b) {
  %add = fadd fast float %a, 1.5
  %sub = fsub nnan ninf float %add, 0x3FB99999A0000000
  %mul = fmul contract float %sub, %b
  %div = fdiv arcp afn float %mul, -0.0
  %rem = frem float %div, %b
  %neg = fneg nsz float %rem
  %never = fcmp false float %neg, %a
  %always = fcmp true float %neg, %a
  %unordered = fcmp reassoc uno float %neg, 0x7FF8000000000000
  %either = select i1 %never, i1 %always, i1 %unordered
  %chosen = select nnan i1 %either, float %neg, float 0xFFF0000000000000
  ret float %chosen
}

define ptr @casts(i64 %a) {
  %narrow = trunc nuw nsw i64 %a to i7
  %wide = zext nneg i7 %narrow to i33
  %widest = sext i33 %wide to i128
  %word = trunc i128 %widest to i32
  %half = uitofp nneg i32 %word to half
  %double = fpext half %half to double
  %single = fptrunc double %double to float
  %signed = fptosi float %single to i16
  %brain = sitofp i16 %signed to bfloat
  %unsigned = fptoui bfloat %brain to i64
  %lanes = bitcast i64 %unsigned to <2 x i32>
  %bits = bitcast <2 x i32> %lanes to i64
  %global = inttoptr i64 %bits to ptr addrspace(1)
  %number = ptrtoint ptr addrspace(1) %global to i64
  %shared = inttoptr i64 %number to ptr addrspace(3)
  %generic = addrspacecast ptr addrspace(3) %shared to ptr
  ret ptr %generic
}

define %pair @members(<4 x float> %v, i64 %i, %pair %p) {
  %lane = extractelement <4 x float> %v, i64 %i
  %set = insertelement <4 x float> <float 1.0, float -1.0, float 2.0, float 0.0>, float %lane, i32 1
  %mixed = shufflevector <4 x float> %set, <4 x float> %v, <3 x i32> <i32 7, i32 poison, i32 0>
  %spread = shufflevector <3 x float> %mixed, <3 x float> poison, <2 x i32> zeroinitializer
  %scaled = fmul <2 x float> %spread, splat (float 3.0)
  %first = extractelement <2 x float> %scaled, i32 0
  %field = extractvalue %pair %p, 0
  %inner = insertvalue %pair %p, float %first, 1, 1
  %whole = insertvalue %pair %inner, i32 %field, 0
  ret %pair %whole
}

define void @memory(ptr %p, <2 x i64> %indices, i32 %i) {
  %slot = alloca %pair, align 16
  %several = alloca i16, i32 3, align 2
  %field = getelementptr inbounds nuw %pair, ptr %slot, i64 0, i32 1, i32 %i
  %next = getelementptr nusw i16, ptr %several, i32 1
  %each = getelementptr %pair, ptr %p, <2 x i64> %indices, i32 1
  %value = load volatile float, ptr %field, align 4
  store volatile float %value, ptr %p, align 1
  store i16 -1, ptr %next, align 2
  store <2 x ptr> %each, ptr %p, align 16
  store [2 x float] [float 0.5, float 0.25], ptr %p, align 4
  %table = load ptr, ptr %p, align 8, !dereferenceable !0
  %maybe = load ptr, ptr %table, align 8, !dereferenceable_or_null !0
  %fixed = load i64, ptr %maybe, align 8, !invariant.load !1
  %made = inttoptr i64 %fixed to ptr, !dereferenceable !0
  store ptr null, ptr %made, align 8
  ret void
}

define i32 @atomics(ptr addrspace(1) %p, i32 %a) {
  %seen = load atomic i32, ptr addrspace(1) %p syncscope("device") acquire, align 4
  store atomic volatile i32 %seen, ptr addrspace(1) %p syncscope("block") release, align 4
  %xchg = atomicrmw xchg ptr addrspace(1) %p, i32 %a monotonic, align 4
  %and = atomicrmw volatile and ptr addrspace(1) %p, i32 %xchg acq_rel, align 4
  %nand = atomicrmw nand ptr addrspace(1) %p, i32 %and seq_cst, align 4
  %umin = atomicrmw umin ptr addrspace(1) %p, i32 %nand syncscope("cluster") monotonic, align 4
  %wrap = atomicrmw udec_wrap ptr addrspace(1) %p, i32 %umin monotonic, align 4
  %sat = atomicrmw usub_sat ptr addrspace(1) %p, i32 %wrap monotonic, align 4
  %fadd = atomicrmw fadd ptr addrspace(1) %p, float 1.0 monotonic, align 4
  %both = cmpxchg weak volatile ptr addrspace(1) %p, i32 %sat, i32 0 syncscope("block") acq_rel acquire, align 4
  fence syncscope("singlethread") release
  fence seq_cst
  %old = extractvalue { i32, i1 } %both, 0
  ret i32 %old
}

define i32 @control(i8 %a, i1 %c) {
entry:
  switch i8 %a, label %"the end" [
    i8 -1, label %loop
    i8 3, label %never
  ]
loop:
  %i = phi i32 [ 5, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  br i1 %c, label %loop, label %"the end", !llvm.loop !2
never:
  unreachable
"the end":
  %result = phi i32 [ 0, %entry ], [ %next, %loop ]
  ret i32 %result
}

define <4 x i16> @masked(ptr addrspace(1) %p, <4 x ptr> %each, <4 x i1> %m) {
  %loaded = call <4 x i16> @llvm.masked.load.v4i16.p1(ptr addrspace(1) align 8 %p, <4 x i1> %m, <4 x i16> zeroinitializer)
  call void @llvm.masked.scatter.v4i16.v4p0(<4 x i16> %loaded, <4 x ptr> align 2 %each, <4 x i1> <i1 true, i1 false, i1 true, i1 true>)
  %gathered = call <4 x i16> @llvm.masked.gather.v4i16.v4p0(<4 x ptr> align 1 %each, <4 x i1> %m, <4 x i16> poison)
  call void @llvm.masked.store.v4i16.p1(<4 x i16> %gathered, ptr addrspace(1) align 4 %p, <4 x i1> splat (i1 true))
  ret <4 x i16> %gathered
}

!0 = !{i64 16}
!1 = !{}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.unroll.disable"}
