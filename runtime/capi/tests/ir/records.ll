; For LLVM's own llc, which writes no site table.

declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32, i32)
declare void @work()

define i64 @cached(i64 %x) uwtable {
  %result = call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 10, i32 32, ptr null, i32 1, i64 %x, i64 -5000000000)
  ret i64 %result
}

define ptr addrspace(1) @collecting(ptr addrspace(1) %object) uwtable gc "statepoint-example" {
  %slot = alloca ptr addrspace(1)
  store ptr addrspace(1) null, ptr %slot
  %inside = getelementptr i8, ptr addrspace(1) %object, i64 4096
  %call = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 11, i32 0, ptr elementtype(void ()) @work, i32 0, i32 0, i32 0, i32 0) [ "deopt"(i32 7), "gc-live"(ptr addrspace(1) %object, ptr addrspace(1) %inside, ptr %slot) ]
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %call, i32 0, i32 1)
  ret ptr addrspace(1) %moved
}
