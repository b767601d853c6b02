// The operations of the `ptr` and `nvvm` dialects, and forms that only people and MLIR's passes write.
!global = !ptr.ptr<#llvm.address_space<1>>
!shared = !ptr.ptr<#llvm.address_space<3>>
#promise = #llvm.dereferenceable<bytes = 32>

module attributes {llvm.target_triple = "nvptx64-nvidia-cuda"} {
  llvm.mlir.global internal constant @text("a\n\"b\00") {addr_space = 1 : i32}
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<64 x f32>
  llvm.mlir.global external @ones(dense<1.0> : tensor<2x3xf32>) {addr_space = 1 : i32} : !llvm.array<2 x array<3 x f32>>
  llvm.mlir.global external @bytes(dense<"0x01000200"> : tensor<2xi16>) {addr_space = 1 : i32} : !llvm.array<2 x i16>

  llvm.func @pointers(%p: !global, %s: !shared, %each: vector<4x!global>, %m: vector<4xi1>, %i: i32) {
    %zero = llvm.mlir.constant(dense<0.0> : vector<4xf64>) : vector<4xf64>
    %q = ptr.ptr_add nuw %p, %i : !global, i32
    %v = ptr.masked_load %q, %m, %zero alignment = 8 : !global -> vector<4xf64>
    ptr.masked_store %v, %s, %m : vector<4xf64>, !shared
    %g = ptr.gather %each, %m, %v : vector<4x!global> -> vector<4xf64>
    ptr.scatter %g, %each, %m alignment = 8 : vector<4xf64>, vector<4x!global>
    %r = ptr.ptr_add inbounds %q, %i : !global, i32
    %word = ptr.load volatile %r alignment = 4 : !global -> i32
    %seen = ptr.load %r atomic syncscope("block") acquire alignment = 4 : !global -> i32
    ptr.store %word, %s alignment = 2 : i32, !shared
    ptr.store %seen, %p atomic release alignment = 4 : i32, !global
    %null = ptr.constant #ptr.null : !global
    ptr.store %null, %p alignment = 8 : !global, !global
    llvm.return
  }

  llvm.func @warp(%out: !llvm.ptr {llvm.align = 16 : i64, llvm.noalias}, %x: f32)
      attributes {nvvm.kernel, nvvm.maxntid = array<i32: 128, 1, 1>, nvvm.minctasm = 2 : i32} {
    %all = llvm.mlir.constant(-1 : i32) : i32
    %one = llvm.mlir.constant(1 : index) : i32
    %last = llvm.mlir.constant(31 : i32) : i32
    %threads = llvm.mlir.constant(64 : i32) : i32
    %t = nvvm.read.ptx.sreg.tid.x range <i32, 0, 128> : i32
    %moved = nvvm.shfl.sync bfly %all, %x, %one, %last : f32 -> f32
    %both = nvvm.shfl.sync up %all, %t, %one, %last {return_value_and_is_valid} : i32 -> !llvm.struct<(i32, i1)>
    %valid = llvm.extractvalue %both[1] : !llvm.struct<(i32, i1)>
    %votes = nvvm.vote.sync ballot %all, %valid -> i32
    nvvm.bar.warp.sync %votes : i32
    nvvm.barrier0
    nvvm.barrier
    nvvm.barrier id = %one
    nvvm.barrier id = %one number_of_threads = %threads
    nvvm.cp.async.commit.group
    nvvm.cp.async.wait.group 1
    %inverse = nvvm.rcp.approx.ftz.f %moved : f32
    llvm.store %inverse, %out {alignment = 4 : i64} : f32, !llvm.ptr
    llvm.return
  }

  llvm.func @blocks(%a: !llvm.ptr, %c: i1, %n: i64) -> vector<2xi64> {
    %steps = llvm.mlir.constant(dense<[0, 4]> : vector<2xindex>) : vector<2xi64>
    %p = llvm.load %a dereferenceable<bytes = 8, mayBeNull = true> {alignment = 8 : i64} : !llvm.ptr -> !llvm.ptr
    %q = llvm.inttoptr %n dereferenceable #promise : i64 to !llvm.ptr
    llvm.cond_br %c weights([3, 1]), ^join(%p : !llvm.ptr), ^other
  ^other:
    llvm.br ^join(%q : !llvm.ptr)
  ^join(%chosen: !llvm.ptr):
    %v = llvm.load %chosen {alignment = 16 : i64} : !llvm.ptr -> vector<2xi64>
    %sum = llvm.add %v, %steps overflow<nsw, nuw> : vector<2xi64>
    llvm.return %sum : vector<2xi64>
  }
}
