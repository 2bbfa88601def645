; Each option changes the object that is made of this.

declare void @collect() "stackmap-runtime"

define double @twice(ptr addrspace(1) %object, i64 %offset) gc "statepoint-example" {
  call void @collect()
  %at = getelementptr i8, ptr addrspace(1) %object, i64 %offset
  %first = load double, ptr addrspace(1) %at
  %copy = alloca [2 x double]
  %slot = getelementptr double, ptr %copy, i64 1
  store double %first, ptr %slot
  %again = load double, ptr %slot
  %sum = fadd double %first, %again
  ret double %sum
}
