; One copy is linked to `other`. In a second copy, `eleven` is what cases and stubs call.

declare i64 @other(i64, i64)

define i64 @eleven(i64, i64) {
  ret i64 11
}

define i64 @linked() gc "statepoint-example" {
  %result = call i64 @other(i64 0, i64 0)
  ret i64 %result
}
