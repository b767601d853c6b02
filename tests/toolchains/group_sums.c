// In OpenCL C and in CUDA: each word becomes the sum of its group's up to it, plus numbers that show the ids.

#ifdef __CUDA__
#define KERNEL extern "C" __attribute__((global))
#define GLOBAL
#define SHARED __attribute__((shared))
#define ITEM __nvvm_read_ptx_sreg_tid_x()
#define GROUP __nvvm_read_ptx_sreg_ctaid_x()
#define GROUPS (__nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_nctaid_y())
#define PLACE (GROUP * __nvvm_read_ptx_sreg_ntid_x() + ITEM)
#define WAIT __syncthreads()
#else
#define KERNEL kernel
#define GLOBAL global
#define SHARED local
#define ITEM get_local_id(0)
#define GROUP get_group_id(0)
#define GROUPS (get_global_size(0) / get_local_size(0) * get_num_groups(3))
#define PLACE get_global_id(0)
#define WAIT barrier(CLK_LOCAL_MEM_FENCE)
#endif

KERNEL void k(GLOBAL unsigned *words) {
  SHARED unsigned tile[8];
  tile[ITEM] = words[PLACE];
  WAIT;
  unsigned sum = 0;
  for (unsigned at = 0; at <= ITEM; at++) sum += tile[at];
  words[PLACE] = sum + 10000 * GROUP + 1000000 * GROUPS;
}
