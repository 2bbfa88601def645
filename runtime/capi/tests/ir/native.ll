declare double @weigh(ptr addrspace(1), float, i64, i64, i64, i64, i64, i64, i64, i32) "stackmap-runtime"
declare i64 @read(i32, ptr, i64) "stackmap-runtime"

; Each adds the object's first field, which it reads after the call.
define i64 @weighed(ptr addrspace(1) %object) gc "statepoint-example" {
  %weight = call double @weigh(ptr addrspace(1) %object, float 0.5, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i32 -8)
  %whole = fptosi double %weight to i64
  %at = getelementptr i8, ptr addrspace(1) %object, i64 8
  %first = load i64, ptr addrspace(1) %at
  %sum = add i64 %whole, %first
  ret i64 %sum
}

define i64 @read_byte(ptr addrspace(1) %object, i32 %descriptor) gc "statepoint-example" {
  %buffer = alloca i8
  call i64 @read(i32 %descriptor, ptr %buffer, i64 1)
  %byte = load i8, ptr %buffer
  %whole = zext i8 %byte to i64
  %at = getelementptr i8, ptr addrspace(1) %object, i64 8
  %first = load i64, ptr addrspace(1) %at
  %sum = add i64 %whole, %first
  ret i64 %sum
}
