declare i32 @__gxx_personality_v0(...)
declare void @clean_up()
declare i64 @thrower(i64)
declare i64 @catcher(i64)

define internal i64 @inner(i64 %x) noinline {
  %y = call i64 @thrower(i64 %x)
  %z = add i64 %y, 100
  ret i64 %z
}

define i64 @middle(i64 %x) personality ptr @__gxx_personality_v0 {
  %y = invoke i64 @inner(i64 %x) to label %done unwind label %failed
done:
  ret i64 %y
failed:
  %exception = landingpad { ptr, i32 } cleanup
  call void @clean_up()
  resume { ptr, i32 } %exception
}

define i64 @outer(i64 %x) {
  %y = call i64 @catcher(i64 %x)
  %z = mul i64 %y, 10
  ret i64 %z
}
