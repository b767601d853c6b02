; A product is still in flight as each round of the loop ends.
define ptx_kernel void @pipelined(i64 %left, i64 %right, i32 %rounds, ptr %out) {
entry:
  %is_empty = icmp eq i32 %rounds, 0
  br i1 %is_empty, label %end, label %loop

loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum0 = phi float [ 0.0, %entry ], [ %older0, %loop ]
  %sum1 = phi float [ 0.0, %entry ], [ %older1, %loop ]
  %sum2 = phi float [ 0.0, %entry ], [ %older2, %loop ]
  %sum3 = phi float [ 0.0, %entry ], [ %older3, %loop ]
  call void @llvm.nvvm.wgmma.fence.sync.aligned()
  %first = call { float, float, float, float } asm sideeffect
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {$0, $1, $2, $3}, $8, $9, 1, 1, 1, 0, 0;",
    "=f,=f,=f,=f,0,1,2,3,l,l"(float %sum0, float %sum1, float %sum2, float %sum3, i64 %left, i64 %right)
  %first0 = extractvalue { float, float, float, float } %first, 0
  %first1 = extractvalue { float, float, float, float } %first, 1
  %first2 = extractvalue { float, float, float, float } %first, 2
  %first3 = extractvalue { float, float, float, float } %first, 3
  %second = call { float, float, float, float } asm sideeffect
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {$0, $1, $2, $3}, $8, $9, 1, 1, 1, 0, 0;",
    "=f,=f,=f,=f,0,1,2,3,l,l"(float %first0, float %first1, float %first2, float %first3, i64 %left, i64 %right)
  %second0 = extractvalue { float, float, float, float } %second, 0
  %second1 = extractvalue { float, float, float, float } %second, 1
  %second2 = extractvalue { float, float, float, float } %second, 2
  %second3 = extractvalue { float, float, float, float } %second, 3
  call void @llvm.nvvm.wgmma.commit_group.sync.aligned()
  %older = call { float, float, float, float } asm sideeffect
    "wgmma.wait_group.sync.aligned 1;",
    "=f,=f,=f,=f,0,1,2,3"(float %second0, float %second1, float %second2, float %second3)
  %older0 = extractvalue { float, float, float, float } %older, 0
  %older1 = extractvalue { float, float, float, float } %older, 1
  %older2 = extractvalue { float, float, float, float } %older, 2
  %older3 = extractvalue { float, float, float, float } %older, 3
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, %rounds
  br i1 %again, label %loop, label %end

end:
  %last0 = phi float [ 0.0, %entry ], [ %older0, %loop ]
  %last1 = phi float [ 0.0, %entry ], [ %older1, %loop ]
  %last2 = phi float [ 0.0, %entry ], [ %older2, %loop ]
  %last3 = phi float [ 0.0, %entry ], [ %older3, %loop ]
  %done = call { float, float, float, float } asm sideeffect
    "wgmma.wait_group.sync.aligned 0;",
    "=f,=f,=f,=f,0,1,2,3"(float %last0, float %last1, float %last2, float %last3)
  store { float, float, float, float } %done, ptr %out
  ret void
}
