@seen = external thread_local(initialexec) global i64
declare i64 @interpret(ptr addrspace(1)) "stackmap-runtime"
declare i64 @llvm.experimental.deoptimize.i64(...)

define i64 @by_call(ptr addrspace(1) %object) gc "statepoint-example" {
  store i64 7, ptr @seen
  %result = call i64 @interpret(ptr addrspace(1) %object)
  ret i64 %result
}

define i64 @by_deopt(ptr addrspace(1) %object) gc "statepoint-example" {
  %result = call i64 (...) @llvm.experimental.deoptimize.i64() [ "deopt"(ptr addrspace(1) %object) ]
  ret i64 %result
}
