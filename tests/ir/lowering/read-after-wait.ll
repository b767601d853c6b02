; The accumulators do not pass through the waits. They are read only after the last one.
define ptx_kernel void @pipelined(i64 %left, i64 %right, i32 %rounds, ptr %out) {
entry:
  br label %loop

loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum0 = phi float [ 0.0, %entry ], [ %new0, %loop ]
  %sum1 = phi float [ 0.0, %entry ], [ %new1, %loop ]
  %sum2 = phi float [ 0.0, %entry ], [ %new2, %loop ]
  %bits3 = phi i32 [ 0, %entry ], [ %new3, %loop ]
  %sum3 = bitcast i32 %bits3 to float
  call void @llvm.nvvm.wgmma.fence.sync.aligned()
  %all = call { float, float, float, float } asm sideeffect
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {$0, $1, $2, $3}, $8, $9, 1, 1, 1, 0, 0;",
    "=f,=f,=f,=f,0,1,2,3,l,l"(float %sum0, float %sum1, float %sum2, float %sum3, i64 %left, i64 %right)
  %new0 = extractvalue { float, float, float, float } %all, 0
  %new1 = extractvalue { float, float, float, float } %all, 1
  %new2 = extractvalue { float, float, float, float } %all, 2
  %float3 = extractvalue { float, float, float, float } %all, 3
  %new3 = bitcast float %float3 to i32
  %one = insertelement <4 x float> poison, float %new0, i32 0
  call void @llvm.nvvm.wgmma.commit_group.sync.aligned()
  call void @llvm.nvvm.wgmma.wait_group.sync.aligned(i64 1)
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, %rounds
  br i1 %again, label %loop, label %end

end:
  call void @llvm.nvvm.wgmma.wait_group.sync.aligned(i64 0)
  %two = insertelement <4 x float> %one, float %new1, i32 1
  %three = insertelement <4 x float> %two, float %new2, i32 2
  %four = insertelement <4 x float> %three, float %float3, i32 3
  store <4 x float> %four, ptr %out
  ret void
}
