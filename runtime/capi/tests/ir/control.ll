declare i64 @host(ptr addrspace(1)) "stackmap-runtime"
declare i32 @stackmap.personality(...)

define i64 @relay(ptr addrspace(1) %object) noinline gc "statepoint-example" {
  %given = call i64 @host(ptr addrspace(1) %object) [ "deopt"(ptr addrspace(1) %object) ]
  ret i64 %given
}

; Calls `%callee`, and adds the object's first field to its result, or to the second field of what it throws.
define i64 @attempt(ptr addrspace(1) %object, ptr %callee) gc "statepoint-example" personality ptr @stackmap.personality {
entry:
  %result = invoke i64 %callee(ptr addrspace(1) %object) to label %add unwind label %caught
caught:
  %thrown = landingpad ptr addrspace(1) cleanup
  %second_at = getelementptr i8, ptr addrspace(1) %thrown, i64 16
  %second = load i64, ptr addrspace(1) %second_at
  br label %add
add:
  %ended_with = phi i64 [ %result, %entry ], [ %second, %caught ]
  %first_at = getelementptr i8, ptr addrspace(1) %object, i64 8
  %first = load i64, ptr addrspace(1) %first_at
  %sum = add i64 %first, %ended_with
  ret i64 %sum
}

define i64 @spin(ptr addrspace(1) %object) gc "statepoint-example" {
  br label %again
again:
  br label %again
}

define i64 @recurse(ptr addrspace(1) %object) noinline gc "statepoint-example" {
  %result = call i64 @recurse(ptr addrspace(1) %object)
  store volatile i64 %result, ptr addrspace(1) %object
  ret i64 %result
}
