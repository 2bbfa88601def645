; What examples/lox gave the quick tier while it ran its benchmarks dispatch, fields and scheduler.
; Each function is a module of its own.
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop51(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 16
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 48
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 56
  %7 = load ptr addrspace(1), ptr %6, align 8
  %8 = getelementptr i8, ptr %0, i64 64
  %9 = load ptr addrspace(1), ptr %8, align 8
  %10 = getelementptr i8, ptr %0, i64 72
  %11 = load ptr addrspace(1), ptr %10, align 8
  call void @llvm.memset.p0.i64(ptr align 8 %0, i8 0, i64 104, i1 false)
  %12 = ptrtoint ptr addrspace(1) %9 to i64
  %13 = icmp uge i64 %12, 562949953421312
  br i1 %13, label %16, label %14, !prof !0
14:
  %15 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736051164053504, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7, ptr addrspace(1) %9, ptr addrspace(1) %11) ]
  ret ptr addrspace(1) %15
16:
  %17 = ptrtoint ptr addrspace(1) %11 to i64
  %18 = icmp uge i64 %17, 562949953421312
  br i1 %18, label %19, label %14, !prof !0
19:
  %20 = ptrtoint ptr addrspace(1) %9 to i64
  %21 = add i64 %20, -562949953421312
  %22 = bitcast i64 %21 to double
  %23 = ptrtoint ptr addrspace(1) %11 to i64
  %24 = add i64 %23, -562949953421312
  %25 = bitcast i64 %24 to double
  br label %26
26:
  %27 = phi ptr addrspace(1) [ %5, %19 ], [ %61, %64 ]
  %28 = phi ptr addrspace(1) [ %7, %19 ], [ %46, %64 ]
  %29 = phi double [ %22, %19 ], [ %56, %64 ]
  %30 = phi double [ %25, %19 ], [ %65, %64 ]
  %31 = ptrtoint ptr addrspace(1) %3 to i64
  %32 = icmp uge i64 %31, 562949953421312
  br i1 %32, label %35, label %33, !prof !0
33:
  %34 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736051164053503, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %28, double %29, double %30) ]
  ret ptr addrspace(1) %34
35:
  %36 = ptrtoint ptr addrspace(1) %3 to i64
  %37 = add i64 %36, -562949953421312
  %38 = bitcast i64 %37 to double
  %39 = fcmp olt double %30, %38
  br i1 %39, label %40, label %44, !prof !1
40:
  %41 = ptrtoint ptr addrspace(1) %27 to i64
  %42 = add i64 %41, -8
  %43 = icmp ult i64 %42, 281474976710648
  br i1 %43, label %45, label %33, !prof !0
44:
  br label %66
45:
  %46 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %27, ptr addrspace(1) %28) #4 [ "deopt"(i64 -2445736055459020798, ptr addrspace(1) %3, ptr addrspace(1) %27, double %29, double %30) ]
  %47 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %27) #5 [ "deopt"(i64 -2445736051164053501, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %46, double %29, double %30) ]
  %48 = ptrtoint ptr addrspace(1) %47 to i64
  %49 = icmp uge i64 %48, 562949953421312
  br i1 %49, label %52, label %50, !prof !0
50:
  %51 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736046869086204, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %46, double %29, double %30, ptr addrspace(1) %47) ]
  ret ptr addrspace(1) %51
52:
  %53 = ptrtoint ptr addrspace(1) %47 to i64
  %54 = add i64 %53, -562949953421312
  %55 = bitcast i64 %54 to double
  %56 = fadd double %29, %55
  %57 = fcmp olt double %56, 9.999830e+05
  %58 = xor i1 %57, true
  %59 = xor i1 %58, true
  br i1 %59, label %60, label %50, !prof !0
60:
  %61 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 5, i32 123, ptr null, i32 1, ptr addrspace(1) %27) #7
  %62 = icmp eq ptr addrspace(1) %61, inttoptr (i64 3 to ptr addrspace(1))
  %63 = xor i1 %62, true
  br i1 %63, label %64, label %50, !prof !0
64:
  %65 = fadd double %30, 1.000000e+00
  br label %26
66:
  %67 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #8 [ "deopt"(i64 -2445736064048955386, ptr addrspace(1) %28, double %29) ]
  ret ptr addrspace(1) %67
}
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1 immarg) #0
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1), ptr addrspace(1)) #1
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1)) #1
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #1 = { "stackmap-miss" }
attributes #2 = { "statepoint-id"="0" }
attributes #3 = { "statepoint-id"="1" }
attributes #4 = { "statepoint-id"="2" "statepoint-num-patch-bytes"="157" }
attributes #5 = { "statepoint-id"="3" "statepoint-num-patch-bytes"="157" }
attributes #6 = { "statepoint-id"="4" }
attributes #7 = { "gc-leaf-function" }
attributes #8 = { "statepoint-id"="6" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 431, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.weight.1(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  ret ptr addrspace(1) inttoptr (i64 4607745368753438720 to ptr addrspace(1))
}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.apply.2(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = load i32, ptr addrspace(1) %1, align 4
  %5 = icmp eq i32 %4, 45
  %6 = icmp eq i32 %4, 48
  %7 = or i1 %5, %6
  br i1 %7, label %10, label %8, !prof !0
8:
  %9 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955385, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %9
10:
  %11 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %12 = load ptr addrspace(1), ptr addrspace(1) %11, align 8
  %13 = ptrtoint ptr addrspace(1) %2 to i64
  %14 = icmp uge i64 %13, 562949953421312
  br i1 %14, label %15, label %8, !prof !0
15:
  %16 = ptrtoint ptr addrspace(1) %12 to i64
  %17 = icmp uge i64 %16, 562949953421312
  br i1 %17, label %18, label %8, !prof !0
18:
  %19 = ptrtoint ptr addrspace(1) %2 to i64
  %20 = add i64 %19, -562949953421312
  %21 = bitcast i64 %20 to double
  %22 = ptrtoint ptr addrspace(1) %12 to i64
  %23 = add i64 %22, -562949953421312
  %24 = bitcast i64 %23 to double
  %25 = fadd double %21, %24
  %26 = bitcast double %25 to i64
  %27 = add i64 %26, 562949953421312
  %28 = inttoptr i64 %27 to ptr addrspace(1)
  ret ptr addrspace(1) %28
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "statepoint-id"="7" }
!0 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.apply.5(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = icmp eq ptr addrspace(1) %0, null
  br i1 %4, label %5, label %7, !prof !0
5:
  %6 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 9, i32 47, ptr null, i32 1, ptr addrspace(1) %1) #0
  br label %8
7:
  br label %8
8:
  %9 = phi ptr addrspace(1) [ %6, %5 ], [ %0, %7 ]
  %10 = getelementptr i8, ptr addrspace(1) %9, i64 8
  %11 = load ptr addrspace(1), ptr addrspace(1) %10, align 8
  %12 = ptrtoint ptr addrspace(1) %11 to i64
  %13 = add i64 %12, -8
  %14 = icmp ult i64 %13, 281474976710648
  br i1 %14, label %17, label %15, !prof !1
15:
  %16 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736059753988088, ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %16
17:
  %18 = load i32, ptr addrspace(1) %11, align 4
  %19 = icmp eq i32 %18, 37
  br i1 %19, label %20, label %15, !prof !1
20:
  %21 = load i32, ptr addrspace(1) %1, align 4
  %22 = icmp eq i32 %21, 45
  %23 = icmp eq i32 %21, 48
  %24 = or i1 %22, %23
  br i1 %24, label %25, label %15, !prof !1
25:
  %26 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %27 = load ptr addrspace(1), ptr addrspace(1) %26, align 8
  %28 = ptrtoint ptr addrspace(1) %2 to i64
  %29 = icmp uge i64 %28, 562949953421312
  br i1 %29, label %30, label %15, !prof !1
30:
  %31 = ptrtoint ptr addrspace(1) %27 to i64
  %32 = icmp uge i64 %31, 562949953421312
  br i1 %32, label %33, label %15, !prof !1
33:
  %34 = ptrtoint ptr addrspace(1) %2 to i64
  %35 = add i64 %34, -562949953421312
  %36 = bitcast i64 %35 to double
  %37 = ptrtoint ptr addrspace(1) %27 to i64
  %38 = add i64 %37, -562949953421312
  %39 = bitcast i64 %38 to double
  %40 = fadd double %36, %39
  %41 = load i32, ptr addrspace(1) %1, align 4
  %42 = icmp eq i32 %41, 45
  %43 = icmp eq i32 %41, 48
  %44 = or i1 %42, %43
  br i1 %44, label %45, label %15, !prof !1
45:
  %46 = ptrtoint ptr addrspace(1) %27 to i64
  %47 = add i64 %46, -562949953421312
  %48 = bitcast i64 %47 to double
  %49 = fadd double %40, %48
  %50 = bitcast double %49 to i64
  %51 = add i64 %50, 562949953421312
  %52 = inttoptr i64 %51 to ptr addrspace(1)
  ret ptr addrspace(1) %52
}
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "gc-leaf-function" }
attributes #1 = { "statepoint-id"="8" }
!0 = !{!"branch_weights", i32 1, i32 1}
!1 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.apply.7(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = ptrtoint ptr addrspace(1) %2 to i64
  %5 = icmp uge i64 %4, 562949953421312
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736059753988084, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 4662782522793394176) ]
  ret ptr addrspace(1) %7
8:
  %9 = ptrtoint ptr addrspace(1) %2 to i64
  %10 = add i64 %9, -562949953421312
  %11 = bitcast i64 %10 to double
  %12 = fcmp ogt double %11, 5.000000e+03
  br i1 %12, label %13, label %21, !prof !1
13:
  %14 = ptrtoint ptr addrspace(1) %2 to i64
  %15 = add i64 %14, -562949953421312
  %16 = bitcast i64 %15 to double
  %17 = fsub double %16, 4.000000e+03
  %18 = bitcast double %17 to i64
  %19 = add i64 %18, 562949953421312
  %20 = inttoptr i64 %19 to ptr addrspace(1)
  ret ptr addrspace(1) %20
21:
  %22 = load i32, ptr addrspace(1) %1, align 4
  %23 = icmp eq i32 %22, 54
  br i1 %23, label %24, label %6, !prof !0
24:
  %25 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %26 = load ptr addrspace(1), ptr addrspace(1) %25, align 8
  %27 = ptrtoint ptr addrspace(1) %26 to i64
  %28 = icmp uge i64 %27, 562949953421312
  br i1 %28, label %29, label %6, !prof !0
29:
  %30 = ptrtoint ptr addrspace(1) %2 to i64
  %31 = add i64 %30, -562949953421312
  %32 = bitcast i64 %31 to double
  %33 = ptrtoint ptr addrspace(1) %26 to i64
  %34 = add i64 %33, -562949953421312
  %35 = bitcast i64 %34 to double
  %36 = fadd double %32, %35
  %37 = bitcast double %36 to i64
  %38 = add i64 %37, 562949953421312
  %39 = inttoptr i64 %38 to ptr addrspace(1)
  ret ptr addrspace(1) %39
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "statepoint-id"="12" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 144, i32 766}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.apply.3(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = load i32, ptr addrspace(1) %1, align 4
  %5 = icmp eq i32 %4, 57
  %6 = icmp eq i32 %4, 60
  %7 = or i1 %5, %6
  br i1 %7, label %10, label %8, !prof !0
8:
  %9 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955379, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %9
10:
  %11 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %12 = load ptr addrspace(1), ptr addrspace(1) %11, align 8
  %13 = ptrtoint ptr addrspace(1) %2 to i64
  %14 = icmp uge i64 %13, 562949953421312
  br i1 %14, label %15, label %8, !prof !0
15:
  %16 = ptrtoint ptr addrspace(1) %12 to i64
  %17 = icmp uge i64 %16, 562949953421312
  br i1 %17, label %18, label %8, !prof !0
18:
  %19 = ptrtoint ptr addrspace(1) %2 to i64
  %20 = add i64 %19, -562949953421312
  %21 = bitcast i64 %20 to double
  %22 = ptrtoint ptr addrspace(1) %12 to i64
  %23 = add i64 %22, -562949953421312
  %24 = bitcast i64 %23 to double
  %25 = fsub double %21, %24
  %26 = bitcast double %25 to i64
  %27 = add i64 %26, 562949953421312
  %28 = inttoptr i64 %27 to ptr addrspace(1)
  ret ptr addrspace(1) %28
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "statepoint-id"="13" }
!0 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.weight.9(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  %3 = icmp eq ptr addrspace(1) %0, null
  br i1 %3, label %4, label %6, !prof !0
4:
  %5 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 15, i32 47, ptr null, i32 1, ptr addrspace(1) %1) #0
  br label %7
6:
  br label %7
7:
  %8 = phi ptr addrspace(1) [ %5, %4 ], [ %0, %6 ]
  %9 = getelementptr i8, ptr addrspace(1) %8, i64 8
  %10 = load ptr addrspace(1), ptr addrspace(1) %9, align 8
  %11 = ptrtoint ptr addrspace(1) %10 to i64
  %12 = add i64 %11, -8
  %13 = icmp ult i64 %12, 281474976710648
  br i1 %13, label %16, label %14, !prof !1
14:
  %15 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736064048955378, ptr addrspace(1) %0, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %15
16:
  %17 = load i32, ptr addrspace(1) %10, align 4
  %18 = icmp eq i32 %17, 38
  br i1 %18, label %19, label %14, !prof !1
19:
  ret ptr addrspace(1) inttoptr (i64 4617878467915022336 to ptr addrspace(1))
}
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "gc-leaf-function" }
attributes #1 = { "statepoint-id"="14" }
!0 = !{!"branch_weights", i32 1, i32 1}
!1 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.apply.8(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = ptrtoint ptr addrspace(1) %2 to i64
  %5 = icmp uge i64 %4, 562949953421312
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955375, ptr addrspace(1) %2, i64 4666736366606876672) ]
  ret ptr addrspace(1) %7
8:
  %9 = ptrtoint ptr addrspace(1) %2 to i64
  %10 = add i64 %9, -562949953421312
  %11 = bitcast i64 %10 to double
  %12 = fsub double 9.000000e+03, %11
  %13 = bitcast double %12 to i64
  %14 = add i64 %13, 562949953421312
  %15 = inttoptr i64 %14 to ptr addrspace(1)
  ret ptr addrspace(1) %15
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "statepoint-id"="17" }
!0 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.weight.4(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  ret ptr addrspace(1) inttoptr (i64 4612248968380809216 to ptr addrspace(1))
}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.weight.6(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  ret ptr addrspace(1) inttoptr (i64 4614500768194494464 to ptr addrspace(1))
}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop51(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 16
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 48
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 56
  %7 = load ptr addrspace(1), ptr %6, align 8
  %8 = getelementptr i8, ptr %0, i64 64
  %9 = load ptr addrspace(1), ptr %8, align 8
  %10 = getelementptr i8, ptr %0, i64 72
  %11 = load ptr addrspace(1), ptr %10, align 8
  call void @llvm.memset.p0.i64(ptr align 8 %0, i8 0, i64 104, i1 false)
  %12 = ptrtoint ptr addrspace(1) %9 to i64
  %13 = icmp uge i64 %12, 562949953421312
  br i1 %13, label %16, label %14, !prof !0
14:
  %15 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736051164053486, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7, ptr addrspace(1) %9, ptr addrspace(1) %11) ]
  ret ptr addrspace(1) %15
16:
  %17 = ptrtoint ptr addrspace(1) %11 to i64
  %18 = icmp uge i64 %17, 562949953421312
  br i1 %18, label %19, label %14, !prof !0
19:
  %20 = ptrtoint ptr addrspace(1) %9 to i64
  %21 = add i64 %20, -562949953421312
  %22 = bitcast i64 %21 to double
  %23 = ptrtoint ptr addrspace(1) %11 to i64
  %24 = add i64 %23, -562949953421312
  %25 = bitcast i64 %24 to double
  br label %26
26:
  %27 = phi ptr addrspace(1) [ %5, %19 ], [ %64, %67 ]
  %28 = phi ptr addrspace(1) [ %7, %19 ], [ %46, %67 ]
  %29 = phi double [ %22, %19 ], [ %63, %67 ]
  %30 = phi double [ %25, %19 ], [ %68, %67 ]
  %31 = ptrtoint ptr addrspace(1) %3 to i64
  %32 = icmp uge i64 %31, 562949953421312
  br i1 %32, label %35, label %33, !prof !0
33:
  %34 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736051164053485, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %28, double %29, double %30) ]
  ret ptr addrspace(1) %34
35:
  %36 = ptrtoint ptr addrspace(1) %3 to i64
  %37 = add i64 %36, -562949953421312
  %38 = bitcast i64 %37 to double
  %39 = fcmp olt double %30, %38
  br i1 %39, label %40, label %44, !prof !1
40:
  %41 = ptrtoint ptr addrspace(1) %27 to i64
  %42 = add i64 %41, -8
  %43 = icmp ult i64 %42, 281474976710648
  br i1 %43, label %45, label %33, !prof !0
44:
  br label %69
45:
  %46 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %27, ptr addrspace(1) %28) #4 [ "deopt"(i64 -2445736055459020780, ptr addrspace(1) %3, ptr addrspace(1) %27, double %29, double %30) ]
  %47 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %27) #5 [ "deopt"(i64 -2445736051164053483, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %46, double %29, double %30) ]
  %48 = ptrtoint ptr addrspace(1) %47 to i64
  %49 = icmp uge i64 %48, 562949953421312
  br i1 %49, label %52, label %50, !prof !0
50:
  %51 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736046869086186, ptr addrspace(1) %3, ptr addrspace(1) %27, ptr addrspace(1) %46, double %29, double %30, ptr addrspace(1) %47) ]
  ret ptr addrspace(1) %51
52:
  %53 = ptrtoint ptr addrspace(1) %47 to i64
  %54 = add i64 %53, -562949953421312
  %55 = bitcast i64 %54 to double
  %56 = fadd double %29, %55
  %57 = fcmp olt double %56, 9.999830e+05
  %58 = xor i1 %57, true
  br i1 %58, label %59, label %61, !prof !2
59:
  %60 = fsub double %56, 9.999830e+05
  br label %62
61:
  br label %62
62:
  %63 = phi double [ %56, %61 ], [ %60, %59 ]
  %64 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 23, i32 123, ptr null, i32 1, ptr addrspace(1) %27) #7
  %65 = icmp eq ptr addrspace(1) %64, inttoptr (i64 3 to ptr addrspace(1))
  %66 = xor i1 %65, true
  br i1 %66, label %67, label %50, !prof !0
67:
  %68 = fadd double %30, 1.000000e+00
  br label %26
69:
  %70 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #8 [ "deopt"(i64 -2445736064048955368, ptr addrspace(1) %28, double %29) ]
  ret ptr addrspace(1) %70
}
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1 immarg) #0
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1), ptr addrspace(1)) #1
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1)) #1
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #1 = { "stackmap-miss" }
attributes #2 = { "statepoint-id"="18" }
attributes #3 = { "statepoint-id"="19" }
attributes #4 = { "statepoint-id"="20" "statepoint-num-patch-bytes"="157" }
attributes #5 = { "statepoint-id"="21" "statepoint-num-patch-bytes"="157" }
attributes #6 = { "statepoint-id"="22" }
attributes #7 = { "gc-leaf-function" }
attributes #8 = { "statepoint-id"="24" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 431, i32 1}
!2 = !{!"branch_weights", i32 8, i32 431}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.advance.4(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  br label %4
4:
  %5 = phi ptr addrspace(1) [ %2, %3 ], [ %46, %51 ]
  %6 = icmp eq ptr addrspace(1) %5, null
  %7 = xor i1 %6, true
  br i1 %7, label %8, label %12, !prof !0
8:
  %9 = ptrtoint ptr addrspace(1) %5 to i64
  %10 = add i64 %9, -8
  %11 = icmp ult i64 %10, 281474976710648
  br i1 %11, label %15, label %13, !prof !1
12:
  ret ptr addrspace(1) null
13:
  %14 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955392, ptr addrspace(1) %5, i1 %7) ]
  ret ptr addrspace(1) %14
15:
  %16 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 1, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %17 = icmp eq ptr addrspace(1) %16, inttoptr (i64 3 to ptr addrspace(1))
  %18 = xor i1 %17, true
  br i1 %18, label %19, label %13, !prof !1
19:
  %20 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 2, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %21 = icmp eq ptr addrspace(1) %20, inttoptr (i64 3 to ptr addrspace(1))
  %22 = xor i1 %21, true
  br i1 %22, label %23, label %13, !prof !1
23:
  %24 = ptrtoint ptr addrspace(1) %16 to i64
  %25 = icmp uge i64 %24, 562949953421312
  br i1 %25, label %26, label %13, !prof !1
26:
  %27 = ptrtoint ptr addrspace(1) %20 to i64
  %28 = icmp uge i64 %27, 562949953421312
  br i1 %28, label %29, label %13, !prof !1
29:
  %30 = ptrtoint ptr addrspace(1) %16 to i64
  %31 = add i64 %30, -562949953421312
  %32 = bitcast i64 %31 to double
  %33 = ptrtoint ptr addrspace(1) %20 to i64
  %34 = add i64 %33, -562949953421312
  %35 = bitcast i64 %34 to double
  %36 = fadd double %32, %35
  %37 = fcmp olt double %36, 0.000000e+00
  %38 = xor i1 %37, true
  br i1 %38, label %39, label %13, !prof !1
39:
  %40 = fcmp ogt double %36, 1.000000e+04
  %41 = xor i1 %40, true
  br i1 %41, label %42, label %13, !prof !1
42:
  %43 = bitcast double %36 to i64
  %44 = add i64 %43, 562949953421312
  %45 = inttoptr i64 %44 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 3, i32 125, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %45) #1
  %46 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 4, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %47 = icmp eq ptr addrspace(1) %46, inttoptr (i64 3 to ptr addrspace(1))
  %48 = xor i1 %47, true
  br i1 %48, label %51, label %49, !prof !1
49:
  %50 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736068343922683, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %50
51:
  br label %4
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="0" }
attributes #1 = { "gc-leaf-function" }
attributes #2 = { "statepoint-id"="5" }
!0 = !{!"branch_weights", i32 418, i32 3}
!1 = !{!"branch_weights", i32 10000, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.advance.loop22(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 16
  %3 = load ptr addrspace(1), ptr %2, align 8
  call void @llvm.memset.p0.i64(ptr align 8 %0, i8 0, i64 48, i1 false)
  br label %4
4:
  %5 = phi ptr addrspace(1) [ %3, %1 ], [ %78, %83 ]
  %6 = icmp eq ptr addrspace(1) %5, null
  %7 = xor i1 %6, true
  br i1 %7, label %8, label %12, !prof !0
8:
  %9 = ptrtoint ptr addrspace(1) %5 to i64
  %10 = add i64 %9, -8
  %11 = icmp ult i64 %10, 281474976710648
  br i1 %11, label %15, label %13, !prof !1
12:
  br label %84
13:
  %14 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736064048955386, ptr addrspace(1) %5, i1 %7) ]
  ret ptr addrspace(1) %14
15:
  %16 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 7, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #2
  %17 = icmp eq ptr addrspace(1) %16, inttoptr (i64 3 to ptr addrspace(1))
  %18 = xor i1 %17, true
  br i1 %18, label %19, label %13, !prof !1
19:
  %20 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 8, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #2
  %21 = icmp eq ptr addrspace(1) %20, inttoptr (i64 3 to ptr addrspace(1))
  %22 = xor i1 %21, true
  br i1 %22, label %23, label %13, !prof !1
23:
  %24 = ptrtoint ptr addrspace(1) %16 to i64
  %25 = icmp uge i64 %24, 562949953421312
  br i1 %25, label %26, label %13, !prof !1
26:
  %27 = ptrtoint ptr addrspace(1) %20 to i64
  %28 = icmp uge i64 %27, 562949953421312
  br i1 %28, label %29, label %13, !prof !1
29:
  %30 = ptrtoint ptr addrspace(1) %16 to i64
  %31 = add i64 %30, -562949953421312
  %32 = bitcast i64 %31 to double
  %33 = ptrtoint ptr addrspace(1) %20 to i64
  %34 = add i64 %33, -562949953421312
  %35 = bitcast i64 %34 to double
  %36 = fadd double %32, %35
  %37 = fcmp olt double %36, 0.000000e+00
  %38 = xor i1 %37, true
  br i1 %38, label %39, label %13, !prof !1
39:
  %40 = fcmp ogt double %36, 1.000000e+04
  br i1 %40, label %41, label %44, !prof !2
41:
  %42 = load i32, ptr addrspace(1) %5, align 4
  %43 = icmp eq i32 %42, 52
  br i1 %43, label %48, label %13, !prof !1
44:
  %45 = bitcast double %36 to i64
  %46 = add i64 %45, 562949953421312
  %47 = inttoptr i64 %46 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 10, i32 125, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %47) #2
  br label %77
48:
  %49 = getelementptr i8, ptr addrspace(1) %5, i64 16
  %50 = load ptr addrspace(1), ptr addrspace(1) %49, align 8
  %51 = ptrtoint ptr addrspace(1) %50 to i64
  %52 = icmp uge i64 %51, 562949953421312
  br i1 %52, label %53, label %13, !prof !1
53:
  %54 = ptrtoint ptr addrspace(1) %50 to i64
  %55 = add i64 %54, -562949953421312
  %56 = bitcast i64 %55 to double
  %57 = fneg double %56
  %58 = getelementptr i8, ptr addrspace(1) %5, i64 16
  %59 = bitcast double %57 to i64
  %60 = add i64 %59, 562949953421312
  %61 = inttoptr i64 %60 to ptr addrspace(1)
  store ptr addrspace(1) %61, ptr addrspace(1) %58, align 8
  %62 = getelementptr i8, ptr addrspace(1) %5, i64 48
  %63 = load ptr addrspace(1), ptr addrspace(1) %62, align 8
  %64 = ptrtoint ptr addrspace(1) %63 to i64
  %65 = icmp uge i64 %64, 562949953421312
  br i1 %65, label %68, label %66, !prof !1
66:
  %67 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736059753988087, ptr addrspace(1) %5, ptr addrspace(1) %63, i64 4607745368753438720) ]
  ret ptr addrspace(1) %67
68:
  %69 = ptrtoint ptr addrspace(1) %63 to i64
  %70 = add i64 %69, -562949953421312
  %71 = bitcast i64 %70 to double
  %72 = fadd double %71, 1.000000e+00
  %73 = getelementptr i8, ptr addrspace(1) %5, i64 48
  %74 = bitcast double %72 to i64
  %75 = add i64 %74, 562949953421312
  %76 = inttoptr i64 %75 to ptr addrspace(1)
  store ptr addrspace(1) %76, ptr addrspace(1) %73, align 8
  br label %77
77:
  %78 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 11, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #2
  %79 = icmp eq ptr addrspace(1) %78, inttoptr (i64 3 to ptr addrspace(1))
  %80 = xor i1 %79, true
  br i1 %80, label %83, label %81, !prof !1
81:
  %82 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #4 [ "deopt"(i64 -2445736068343922676, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %82
83:
  br label %4
84:
  %85 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736072638889971) ]
  ret ptr addrspace(1) %85
}
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1 immarg) #0
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #1 = { "statepoint-id"="6" }
attributes #2 = { "gc-leaf-function" }
attributes #3 = { "statepoint-id"="9" }
attributes #4 = { "statepoint-id"="12" }
attributes #5 = { "statepoint-id"="13" }
!0 = !{!"branch_weights", i32 835, i32 5}
!1 = !{!"branch_weights", i32 10000, i32 1}
!2 = !{!"branch_weights", i32 3, i32 833}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.advance.4(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  br label %4
4:
  %5 = phi ptr addrspace(1) [ %2, %3 ], [ %77, %82 ]
  %6 = icmp eq ptr addrspace(1) %5, null
  %7 = xor i1 %6, true
  br i1 %7, label %8, label %12, !prof !0
8:
  %9 = ptrtoint ptr addrspace(1) %5 to i64
  %10 = add i64 %9, -8
  %11 = icmp ult i64 %10, 281474976710648
  br i1 %11, label %15, label %13, !prof !1
12:
  ret ptr addrspace(1) null
13:
  %14 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955378, ptr addrspace(1) %5, i1 %7) ]
  ret ptr addrspace(1) %14
15:
  %16 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 15, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %17 = icmp eq ptr addrspace(1) %16, inttoptr (i64 3 to ptr addrspace(1))
  %18 = xor i1 %17, true
  br i1 %18, label %19, label %13, !prof !1
19:
  %20 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 16, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %21 = icmp eq ptr addrspace(1) %20, inttoptr (i64 3 to ptr addrspace(1))
  %22 = xor i1 %21, true
  br i1 %22, label %23, label %13, !prof !1
23:
  %24 = ptrtoint ptr addrspace(1) %16 to i64
  %25 = icmp uge i64 %24, 562949953421312
  br i1 %25, label %26, label %13, !prof !1
26:
  %27 = ptrtoint ptr addrspace(1) %20 to i64
  %28 = icmp uge i64 %27, 562949953421312
  br i1 %28, label %29, label %13, !prof !1
29:
  %30 = ptrtoint ptr addrspace(1) %16 to i64
  %31 = add i64 %30, -562949953421312
  %32 = bitcast i64 %31 to double
  %33 = ptrtoint ptr addrspace(1) %20 to i64
  %34 = add i64 %33, -562949953421312
  %35 = bitcast i64 %34 to double
  %36 = fadd double %32, %35
  %37 = fcmp olt double %36, 0.000000e+00
  %38 = xor i1 %37, true
  br i1 %38, label %39, label %13, !prof !1
39:
  %40 = fcmp ogt double %36, 1.000000e+04
  br i1 %40, label %41, label %45, !prof !2
41:
  %42 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 17, i32 66, ptr null, i32 1, ptr addrspace(1) %5) #1
  %43 = icmp eq ptr addrspace(1) %42, inttoptr (i64 3 to ptr addrspace(1))
  %44 = xor i1 %43, true
  br i1 %44, label %49, label %13, !prof !1
45:
  %46 = bitcast double %36 to i64
  %47 = add i64 %46, 562949953421312
  %48 = inttoptr i64 %47 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 22, i32 125, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %48) #1
  br label %76
49:
  %50 = ptrtoint ptr addrspace(1) %42 to i64
  %51 = icmp uge i64 %50, 562949953421312
  br i1 %51, label %52, label %13, !prof !1
52:
  %53 = ptrtoint ptr addrspace(1) %42 to i64
  %54 = add i64 %53, -562949953421312
  %55 = bitcast i64 %54 to double
  %56 = fneg double %55
  %57 = bitcast double %56 to i64
  %58 = add i64 %57, 562949953421312
  %59 = inttoptr i64 %58 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 18, i32 96, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %59) #1
  %60 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 19, i32 66, ptr null, i32 1, ptr addrspace(1) %5) #1
  %61 = icmp eq ptr addrspace(1) %60, inttoptr (i64 3 to ptr addrspace(1))
  %62 = xor i1 %61, true
  br i1 %62, label %65, label %63, !prof !1
63:
  %64 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736068343922668, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %64
65:
  %66 = ptrtoint ptr addrspace(1) %60 to i64
  %67 = icmp uge i64 %66, 562949953421312
  br i1 %67, label %68, label %63, !prof !1
68:
  %69 = ptrtoint ptr addrspace(1) %60 to i64
  %70 = add i64 %69, -562949953421312
  %71 = bitcast i64 %70 to double
  %72 = fadd double %71, 1.000000e+00
  %73 = bitcast double %72 to i64
  %74 = add i64 %73, 562949953421312
  %75 = inttoptr i64 %74 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 21, i32 96, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %75) #1
  br label %76
76:
  %77 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 23, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %78 = icmp eq ptr addrspace(1) %77, inttoptr (i64 3 to ptr addrspace(1))
  %79 = xor i1 %78, true
  br i1 %79, label %82, label %80, !prof !1
80:
  %81 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736068343922664, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %81
82:
  br label %4
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="14" }
attributes #1 = { "gc-leaf-function" }
attributes #2 = { "statepoint-id"="20" }
attributes #3 = { "statepoint-id"="24" }
!0 = !{!"branch_weights", i32 841, i32 5}
!1 = !{!"branch_weights", i32 10000, i32 1}
!2 = !{!"branch_weights", i32 9, i32 833}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.advance.4(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  br label %4
4:
  %5 = phi ptr addrspace(1) [ %2, %3 ], [ %79, %84 ]
  %6 = icmp eq ptr addrspace(1) %5, null
  %7 = xor i1 %6, true
  br i1 %7, label %8, label %12, !prof !0
8:
  %9 = ptrtoint ptr addrspace(1) %5 to i64
  %10 = add i64 %9, -8
  %11 = icmp ult i64 %10, 281474976710648
  br i1 %11, label %15, label %13, !prof !1
12:
  ret ptr addrspace(1) null
13:
  %14 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955367, ptr addrspace(1) %5, i1 %7) ]
  ret ptr addrspace(1) %14
15:
  %16 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 26, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %17 = icmp eq ptr addrspace(1) %16, inttoptr (i64 3 to ptr addrspace(1))
  %18 = xor i1 %17, true
  br i1 %18, label %19, label %13, !prof !1
19:
  %20 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 27, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %21 = icmp eq ptr addrspace(1) %20, inttoptr (i64 3 to ptr addrspace(1))
  %22 = xor i1 %21, true
  br i1 %22, label %23, label %13, !prof !1
23:
  %24 = ptrtoint ptr addrspace(1) %16 to i64
  %25 = icmp uge i64 %24, 562949953421312
  br i1 %25, label %26, label %13, !prof !1
26:
  %27 = ptrtoint ptr addrspace(1) %20 to i64
  %28 = icmp uge i64 %27, 562949953421312
  br i1 %28, label %29, label %13, !prof !1
29:
  %30 = ptrtoint ptr addrspace(1) %16 to i64
  %31 = add i64 %30, -562949953421312
  %32 = bitcast i64 %31 to double
  %33 = ptrtoint ptr addrspace(1) %20 to i64
  %34 = add i64 %33, -562949953421312
  %35 = bitcast i64 %34 to double
  %36 = fadd double %32, %35
  %37 = fcmp olt double %36, 0.000000e+00
  br i1 %37, label %38, label %39, !prof !2
38:
  br label %41
39:
  %40 = fcmp ogt double %36, 1.000000e+04
  br label %41
41:
  %42 = phi i1 [ true, %38 ], [ %40, %39 ]
  br i1 %42, label %43, label %47, !prof !3
43:
  %44 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 28, i32 66, ptr null, i32 1, ptr addrspace(1) %5) #1
  %45 = icmp eq ptr addrspace(1) %44, inttoptr (i64 3 to ptr addrspace(1))
  %46 = xor i1 %45, true
  br i1 %46, label %51, label %13, !prof !1
47:
  %48 = bitcast double %36 to i64
  %49 = add i64 %48, 562949953421312
  %50 = inttoptr i64 %49 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 33, i32 125, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %50) #1
  br label %78
51:
  %52 = ptrtoint ptr addrspace(1) %44 to i64
  %53 = icmp uge i64 %52, 562949953421312
  br i1 %53, label %54, label %13, !prof !1
54:
  %55 = ptrtoint ptr addrspace(1) %44 to i64
  %56 = add i64 %55, -562949953421312
  %57 = bitcast i64 %56 to double
  %58 = fneg double %57
  %59 = bitcast double %58 to i64
  %60 = add i64 %59, 562949953421312
  %61 = inttoptr i64 %60 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 29, i32 96, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %61) #1
  %62 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 30, i32 66, ptr null, i32 1, ptr addrspace(1) %5) #1
  %63 = icmp eq ptr addrspace(1) %62, inttoptr (i64 3 to ptr addrspace(1))
  %64 = xor i1 %63, true
  br i1 %64, label %67, label %65, !prof !1
65:
  %66 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736068343922657, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %66
67:
  %68 = ptrtoint ptr addrspace(1) %62 to i64
  %69 = icmp uge i64 %68, 562949953421312
  br i1 %69, label %70, label %65, !prof !1
70:
  %71 = ptrtoint ptr addrspace(1) %62 to i64
  %72 = add i64 %71, -562949953421312
  %73 = bitcast i64 %72 to double
  %74 = fadd double %73, 1.000000e+00
  %75 = bitcast double %74 to i64
  %76 = add i64 %75, 562949953421312
  %77 = inttoptr i64 %76 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 32, i32 96, ptr null, i32 2, ptr addrspace(1) %5, ptr addrspace(1) %77) #1
  br label %78
78:
  %79 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 34, i32 85, ptr null, i32 1, ptr addrspace(1) %5) #1
  %80 = icmp eq ptr addrspace(1) %79, inttoptr (i64 3 to ptr addrspace(1))
  %81 = xor i1 %80, true
  br i1 %81, label %84, label %82, !prof !1
82:
  %83 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736068343922653, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %83
84:
  br label %4
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="25" }
attributes #1 = { "gc-leaf-function" }
attributes #2 = { "statepoint-id"="31" }
attributes #3 = { "statepoint-id"="35" }
!0 = !{!"branch_weights", i32 850, i32 5}
!1 = !{!"branch_weights", i32 10000, i32 1}
!2 = !{!"branch_weights", i32 8, i32 842}
!3 = !{!"branch_weights", i32 18, i32 833}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop42(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 16
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 24
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 32
  %7 = load ptr addrspace(1), ptr %6, align 8
  call void @llvm.memset.p0.i64(ptr align 8 %0, i8 0, i64 80, i1 false)
  %8 = ptrtoint ptr addrspace(1) %7 to i64
  %9 = icmp uge i64 %8, 562949953421312
  br i1 %9, label %12, label %10, !prof !0
10:
  %11 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736059753988060, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7) ]
  ret ptr addrspace(1) %11
12:
  %13 = ptrtoint ptr addrspace(1) %7 to i64
  %14 = add i64 %13, -562949953421312
  %15 = bitcast i64 %14 to double
  br label %16
16:
  %17 = phi double [ %15, %12 ], [ %39, %38 ]
  %18 = ptrtoint ptr addrspace(1) %3 to i64
  %19 = icmp uge i64 %18, 562949953421312
  br i1 %19, label %22, label %20, !prof !0
20:
  %21 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736059753988059, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17) ]
  ret ptr addrspace(1) %21
22:
  %23 = ptrtoint ptr addrspace(1) %3 to i64
  %24 = add i64 %23, -562949953421312
  %25 = bitcast i64 %24 to double
  %26 = fcmp olt double %17, %25
  br i1 %26, label %27, label %29, !prof !1
27:
  %28 = load ptr addrspace(1), ptr inttoptr (i64 140355236303248 to ptr), align 8
  br label %30
29:
  br label %112
30:
  %31 = phi ptr addrspace(1) [ %5, %27 ], [ %106, %111 ]
  %32 = icmp eq ptr addrspace(1) %31, null
  %33 = xor i1 %32, true
  br i1 %33, label %34, label %38, !prof !2
34:
  %35 = ptrtoint ptr addrspace(1) %31 to i64
  %36 = add i64 %35, -8
  %37 = icmp ult i64 %36, 281474976710648
  br i1 %37, label %42, label %40, !prof !0
38:
  %39 = fadd double %17, 1.000000e+00
  br label %16
40:
  %41 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736059753988058, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736064048955353, ptr addrspace(1) %31, i1 %33) ]
  ret ptr addrspace(1) %41
42:
  %43 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 40, i32 85, ptr null, i32 1, ptr addrspace(1) %31) #4
  %44 = icmp eq ptr addrspace(1) %43, inttoptr (i64 3 to ptr addrspace(1))
  %45 = xor i1 %44, true
  br i1 %45, label %46, label %40, !prof !0
46:
  %47 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 41, i32 85, ptr null, i32 1, ptr addrspace(1) %31) #4
  %48 = icmp eq ptr addrspace(1) %47, inttoptr (i64 3 to ptr addrspace(1))
  %49 = xor i1 %48, true
  br i1 %49, label %50, label %40, !prof !0
50:
  %51 = ptrtoint ptr addrspace(1) %43 to i64
  %52 = icmp uge i64 %51, 562949953421312
  br i1 %52, label %53, label %40, !prof !0
53:
  %54 = ptrtoint ptr addrspace(1) %47 to i64
  %55 = icmp uge i64 %54, 562949953421312
  br i1 %55, label %56, label %40, !prof !0
56:
  %57 = ptrtoint ptr addrspace(1) %43 to i64
  %58 = add i64 %57, -562949953421312
  %59 = bitcast i64 %58 to double
  %60 = ptrtoint ptr addrspace(1) %47 to i64
  %61 = add i64 %60, -562949953421312
  %62 = bitcast i64 %61 to double
  %63 = fadd double %59, %62
  %64 = fcmp olt double %63, 0.000000e+00
  br i1 %64, label %65, label %66, !prof !3
65:
  br label %68
66:
  %67 = fcmp ogt double %63, 1.000000e+04
  br label %68
68:
  %69 = phi i1 [ true, %65 ], [ %67, %66 ]
  br i1 %69, label %70, label %74, !prof !4
70:
  %71 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 42, i32 85, ptr null, i32 1, ptr addrspace(1) %31) #4
  %72 = icmp eq ptr addrspace(1) %71, inttoptr (i64 3 to ptr addrspace(1))
  %73 = xor i1 %72, true
  br i1 %73, label %78, label %40, !prof !0
74:
  %75 = bitcast double %63 to i64
  %76 = add i64 %75, 562949953421312
  %77 = inttoptr i64 %76 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 47, i32 125, ptr null, i32 2, ptr addrspace(1) %31, ptr addrspace(1) %77) #4
  br label %105
78:
  %79 = ptrtoint ptr addrspace(1) %71 to i64
  %80 = icmp uge i64 %79, 562949953421312
  br i1 %80, label %81, label %40, !prof !0
81:
  %82 = ptrtoint ptr addrspace(1) %71 to i64
  %83 = add i64 %82, -562949953421312
  %84 = bitcast i64 %83 to double
  %85 = fneg double %84
  %86 = bitcast double %85 to i64
  %87 = add i64 %86, 562949953421312
  %88 = inttoptr i64 %87 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 43, i32 125, ptr null, i32 2, ptr addrspace(1) %31, ptr addrspace(1) %88) #4
  %89 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 44, i32 85, ptr null, i32 1, ptr addrspace(1) %31) #4
  %90 = icmp eq ptr addrspace(1) %89, inttoptr (i64 3 to ptr addrspace(1))
  %91 = xor i1 %90, true
  br i1 %91, label %94, label %92, !prof !0
92:
  %93 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736059753988058, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736068343922643, ptr addrspace(1) %31) ]
  ret ptr addrspace(1) %93
94:
  %95 = ptrtoint ptr addrspace(1) %89 to i64
  %96 = icmp uge i64 %95, 562949953421312
  br i1 %96, label %97, label %92, !prof !0
97:
  %98 = ptrtoint ptr addrspace(1) %89 to i64
  %99 = add i64 %98, -562949953421312
  %100 = bitcast i64 %99 to double
  %101 = fadd double %100, 1.000000e+00
  %102 = bitcast double %101 to i64
  %103 = add i64 %102, 562949953421312
  %104 = inttoptr i64 %103 to ptr addrspace(1)
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 46, i32 125, ptr null, i32 2, ptr addrspace(1) %31, ptr addrspace(1) %104) #4
  br label %105
105:
  %106 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 48, i32 85, ptr null, i32 1, ptr addrspace(1) %31) #4
  %107 = icmp eq ptr addrspace(1) %106, inttoptr (i64 3 to ptr addrspace(1))
  %108 = xor i1 %107, true
  br i1 %108, label %111, label %109, !prof !0
109:
  %110 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736059753988058, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736068343922639, ptr addrspace(1) %31) ]
  ret ptr addrspace(1) %110
111:
  br label %30
112:
  %113 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #7 [ "deopt"(i64 -2445736068343922638, ptr addrspace(1) %5) ]
  ret ptr addrspace(1) %113
}
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1 immarg) #0
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #1 = { "statepoint-id"="36" }
attributes #2 = { "statepoint-id"="37" }
attributes #3 = { "statepoint-id"="39" }
attributes #4 = { "gc-leaf-function" }
attributes #5 = { "statepoint-id"="45" }
attributes #6 = { "statepoint-id"="49" }
attributes #7 = { "statepoint-id"="50" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 1138, i32 1}
!2 = !{!"branch_weights", i32 850, i32 5}
!3 = !{!"branch_weights", i32 9, i32 842}
!4 = !{!"branch_weights", i32 18, i32 833}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop45(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 32
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 40
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 48
  %7 = load ptr addrspace(1), ptr %6, align 8
  call void @llvm.memset.p0.i64(ptr align 8 %0, i8 0, i64 80, i1 false)
  %8 = ptrtoint ptr addrspace(1) %3 to i64
  %9 = icmp uge i64 %8, 562949953421312
  br i1 %9, label %12, label %10, !prof !0
10:
  %11 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736059753988045, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7) ]
  ret ptr addrspace(1) %11
12:
  %13 = ptrtoint ptr addrspace(1) %5 to i64
  %14 = icmp uge i64 %13, 562949953421312
  br i1 %14, label %15, label %10, !prof !0
15:
  %16 = ptrtoint ptr addrspace(1) %3 to i64
  %17 = add i64 %16, -562949953421312
  %18 = bitcast i64 %17 to double
  %19 = ptrtoint ptr addrspace(1) %5 to i64
  %20 = add i64 %19, -562949953421312
  %21 = bitcast i64 %20 to double
  br label %22
22:
  %23 = phi double [ %18, %15 ], [ %47, %56 ]
  %24 = phi double [ %21, %15 ], [ %60, %56 ]
  %25 = phi ptr addrspace(1) [ %7, %15 ], [ %62, %56 ]
  %26 = icmp eq ptr addrspace(1) %25, null
  %27 = xor i1 %26, true
  br i1 %27, label %28, label %32, !prof !1
28:
  %29 = ptrtoint ptr addrspace(1) %25 to i64
  %30 = add i64 %29, -8
  %31 = icmp ult i64 %30, 281474976710648
  br i1 %31, label %35, label %33, !prof !0
32:
  br label %63
33:
  %34 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736055459020748, double %23, double %24, ptr addrspace(1) %25, i1 %27) ]
  ret ptr addrspace(1) %34
35:
  %36 = load i32, ptr addrspace(1) %25, align 4
  %37 = icmp eq i32 %36, 52
  br i1 %37, label %38, label %33, !prof !0
38:
  %39 = getelementptr i8, ptr addrspace(1) %25, i64 24
  %40 = load ptr addrspace(1), ptr addrspace(1) %39, align 8
  %41 = ptrtoint ptr addrspace(1) %40 to i64
  %42 = icmp uge i64 %41, 562949953421312
  br i1 %42, label %43, label %33, !prof !0
43:
  %44 = ptrtoint ptr addrspace(1) %40 to i64
  %45 = add i64 %44, -562949953421312
  %46 = bitcast i64 %45 to double
  %47 = fadd double %23, %46
  %48 = fcmp olt double %47, 9.999830e+05
  %49 = xor i1 %48, true
  %50 = xor i1 %49, true
  br i1 %50, label %51, label %33, !prof !0
51:
  %52 = getelementptr i8, ptr addrspace(1) %25, i64 48
  %53 = load ptr addrspace(1), ptr addrspace(1) %52, align 8
  %54 = ptrtoint ptr addrspace(1) %53 to i64
  %55 = icmp uge i64 %54, 562949953421312
  br i1 %55, label %56, label %33, !prof !0
56:
  %57 = ptrtoint ptr addrspace(1) %53 to i64
  %58 = add i64 %57, -562949953421312
  %59 = bitcast i64 %58 to double
  %60 = fadd double %24, %59
  %61 = getelementptr i8, ptr addrspace(1) %25, i64 32
  %62 = load ptr addrspace(1), ptr addrspace(1) %61, align 8
  br label %22
63:
  %64 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736064048955339, double %23, double %24) ]
  ret ptr addrspace(1) %64
}
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1 immarg) #0
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #1 = { "statepoint-id"="51" }
attributes #2 = { "statepoint-id"="52" }
attributes #3 = { "statepoint-id"="53" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop45(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 32
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 40
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 48
  %7 = load ptr addrspace(1), ptr %6, align 8
  call void @llvm.memset.p0.i64(ptr align 8 %0, i8 0, i64 80, i1 false)
  %8 = ptrtoint ptr addrspace(1) %3 to i64
  %9 = icmp uge i64 %8, 562949953421312
  br i1 %9, label %12, label %10, !prof !0
10:
  %11 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736059753988042, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7) ]
  ret ptr addrspace(1) %11
12:
  %13 = ptrtoint ptr addrspace(1) %5 to i64
  %14 = icmp uge i64 %13, 562949953421312
  br i1 %14, label %15, label %10, !prof !0
15:
  %16 = ptrtoint ptr addrspace(1) %3 to i64
  %17 = add i64 %16, -562949953421312
  %18 = bitcast i64 %17 to double
  %19 = ptrtoint ptr addrspace(1) %5 to i64
  %20 = add i64 %19, -562949953421312
  %21 = bitcast i64 %20 to double
  br label %22
22:
  %23 = phi double [ %18, %15 ], [ %46, %65 ]
  %24 = phi double [ %21, %15 ], [ %61, %65 ]
  %25 = phi ptr addrspace(1) [ %7, %15 ], [ %62, %65 ]
  %26 = icmp eq ptr addrspace(1) %25, null
  %27 = xor i1 %26, true
  br i1 %27, label %28, label %32, !prof !1
28:
  %29 = ptrtoint ptr addrspace(1) %25 to i64
  %30 = add i64 %29, -8
  %31 = icmp ult i64 %30, 281474976710648
  br i1 %31, label %35, label %33, !prof !0
32:
  br label %66
33:
  %34 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736055459020745, double %23, double %24, ptr addrspace(1) %25, i1 %27) ]
  ret ptr addrspace(1) %34
35:
  %36 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 56, i32 85, ptr null, i32 1, ptr addrspace(1) %25) #3
  %37 = icmp eq ptr addrspace(1) %36, inttoptr (i64 3 to ptr addrspace(1))
  %38 = xor i1 %37, true
  br i1 %38, label %39, label %33, !prof !0
39:
  %40 = ptrtoint ptr addrspace(1) %36 to i64
  %41 = icmp uge i64 %40, 562949953421312
  br i1 %41, label %42, label %33, !prof !0
42:
  %43 = ptrtoint ptr addrspace(1) %36 to i64
  %44 = add i64 %43, -562949953421312
  %45 = bitcast i64 %44 to double
  %46 = fadd double %23, %45
  %47 = fcmp olt double %46, 9.999830e+05
  %48 = xor i1 %47, true
  %49 = xor i1 %48, true
  br i1 %49, label %50, label %33, !prof !0
50:
  %51 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 57, i32 85, ptr null, i32 1, ptr addrspace(1) %25) #3
  %52 = icmp eq ptr addrspace(1) %51, inttoptr (i64 3 to ptr addrspace(1))
  %53 = xor i1 %52, true
  br i1 %53, label %54, label %33, !prof !0
54:
  %55 = ptrtoint ptr addrspace(1) %51 to i64
  %56 = icmp uge i64 %55, 562949953421312
  br i1 %56, label %57, label %33, !prof !0
57:
  %58 = ptrtoint ptr addrspace(1) %51 to i64
  %59 = add i64 %58, -562949953421312
  %60 = bitcast i64 %59 to double
  %61 = fadd double %24, %60
  %62 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 58, i32 85, ptr null, i32 1, ptr addrspace(1) %25) #3
  %63 = icmp eq ptr addrspace(1) %62, inttoptr (i64 3 to ptr addrspace(1))
  %64 = xor i1 %63, true
  br i1 %64, label %65, label %33, !prof !0
65:
  br label %22
66:
  %67 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #4 [ "deopt"(i64 -2445736064048955333, double %23, double %24) ]
  ret ptr addrspace(1) %67
}
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1 immarg) #0
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #1 = { "statepoint-id"="54" }
attributes #2 = { "statepoint-id"="55" }
attributes #3 = { "gc-leaf-function" }
attributes #4 = { "statepoint-id"="59" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 9, i32 1}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.push.3(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = ptrtoint ptr addrspace(1) %2 to i64
  %5 = add i64 %4, -8
  %6 = icmp ult i64 %5, 281474976710648
  br i1 %6, label %9, label %7, !prof !0
7:
  %8 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736059753988096, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 0) ]
  ret ptr addrspace(1) %8
9:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, i32 154, ptr null, i32 2, ptr addrspace(1) %2, ptr addrspace(1) null) #1
  %10 = load i32, ptr addrspace(1) %1, align 4
  %11 = icmp eq i32 %10, 50
  br i1 %11, label %14, label %12, !prof !0
12:
  %13 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736064048955390, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %13
14:
  %15 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %16 = load ptr addrspace(1), ptr addrspace(1) %15, align 8
  %17 = icmp eq ptr addrspace(1) %16, null
  br i1 %17, label %18, label %24, !prof !1
18:
  %19 = getelementptr i8, ptr addrspace(1) %1, i64 16
  store ptr addrspace(1) %2, ptr addrspace(1) %19, align 8
  %20 = getelementptr i8, ptr addrspace(1) %1, i64 4
  %21 = load i8, ptr addrspace(1) %20, align 1
  %22 = and i8 %21, 1
  %23 = icmp eq i8 %22, 0
  br i1 %23, label %30, label %31, !prof !0
24:
  %25 = getelementptr i8, ptr addrspace(1) %1, i64 24
  %26 = load ptr addrspace(1), ptr addrspace(1) %25, align 8
  %27 = ptrtoint ptr addrspace(1) %26 to i64
  %28 = add i64 %27, -8
  %29 = icmp ult i64 %28, 281474976710648
  br i1 %29, label %35, label %12, !prof !0
30:
  br label %45
31:
  %32 = add i8 %21, -1
  store i8 %32, ptr addrspace(1) %20, align 1
  %33 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %1, ptr %33, align 8
  %34 = getelementptr i8, ptr %33, i64 8
  store ptr %34, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %30
35:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 3, i32 154, ptr null, i32 2, ptr addrspace(1) %26, ptr addrspace(1) %2) #1
  %36 = getelementptr i8, ptr addrspace(1) %26, i64 4
  %37 = load i8, ptr addrspace(1) %36, align 1
  %38 = and i8 %37, 1
  %39 = icmp eq i8 %38, 0
  br i1 %39, label %40, label %41, !prof !0
40:
  br label %45
41:
  %42 = add i8 %37, -1
  store i8 %42, ptr addrspace(1) %36, align 1
  %43 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %26, ptr %43, align 8
  %44 = getelementptr i8, ptr %43, i64 8
  store ptr %44, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %40
45:
  %46 = load i32, ptr addrspace(1) %1, align 4
  %47 = icmp eq i32 %46, 50
  br i1 %47, label %50, label %48, !prof !0
48:
  %49 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736064048955388, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %49
50:
  %51 = getelementptr i8, ptr addrspace(1) %1, i64 24
  store ptr addrspace(1) %2, ptr addrspace(1) %51, align 8
  %52 = getelementptr i8, ptr addrspace(1) %1, i64 4
  %53 = load i8, ptr addrspace(1) %52, align 1
  %54 = and i8 %53, 1
  %55 = icmp eq i8 %54, 0
  br i1 %55, label %56, label %57, !prof !0
56:
  ret ptr addrspace(1) null
57:
  %58 = add i8 %53, -1
  store i8 %58, ptr addrspace(1) %52, align 1
  %59 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %1, ptr %59, align 8
  %60 = getelementptr i8, ptr %59, i64 8
  store ptr %60, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %56
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="0" }
attributes #1 = { "gc-leaf-function" }
attributes #2 = { "statepoint-id"="2" }
attributes #3 = { "statepoint-id"="4" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 367, i32 403}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop89(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 24
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 32
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 40
  %7 = load ptr addrspace(1), ptr %6, align 8
  call void @llvm.memset.p0.i64(ptr align 8 %0, i8 0, i64 136, i1 false)
  %8 = ptrtoint ptr addrspace(1) %7 to i64
  %9 = icmp uge i64 %8, 562949953421312
  br i1 %9, label %12, label %10, !prof !0
10:
  %11 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736059753988091, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7) ]
  ret ptr addrspace(1) %11
12:
  %13 = ptrtoint ptr addrspace(1) %7 to i64
  %14 = add i64 %13, -562949953421312
  %15 = bitcast i64 %14 to double
  br label %16
16:
  %17 = phi double [ %15, %12 ], [ %242, %247 ]
  %18 = ptrtoint ptr addrspace(1) %3 to i64
  %19 = add i64 %18, -8
  %20 = icmp ult i64 %19, 281474976710648
  br i1 %20, label %23, label %21, !prof !0
21:
  %22 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736055459020794, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, ptr addrspace(1) %3) ]
  ret ptr addrspace(1) %22
23:
  %24 = load i32, ptr addrspace(1) %3, align 4
  %25 = icmp eq i32 %24, 50
  br i1 %25, label %26, label %21, !prof !0
26:
  %27 = getelementptr i8, ptr addrspace(1) %3, i64 16
  %28 = load ptr addrspace(1), ptr addrspace(1) %27, align 8
  %29 = icmp eq ptr addrspace(1) %28, null
  %30 = xor i1 %29, true
  br i1 %30, label %31, label %35, !prof !1
31:
  %32 = ptrtoint ptr addrspace(1) %28 to i64
  %33 = add i64 %32, -8
  %34 = icmp ult i64 %33, 281474976710648
  br i1 %34, label %36, label %21, !prof !0
35:
  br label %248
36:
  %37 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 9, i32 104, ptr null, i32 1, ptr addrspace(1) %28) #4
  %38 = icmp eq ptr addrspace(1) %37, inttoptr (i64 3 to ptr addrspace(1))
  %39 = xor i1 %38, true
  br i1 %39, label %40, label %21, !prof !0
40:
  %41 = getelementptr i8, ptr addrspace(1) %3, i64 16
  store ptr addrspace(1) %37, ptr addrspace(1) %41, align 8
  %42 = getelementptr i8, ptr addrspace(1) %3, i64 4
  %43 = load i8, ptr addrspace(1) %42, align 1
  %44 = and i8 %43, 1
  %45 = icmp eq i8 %44, 0
  br i1 %45, label %46, label %55, !prof !0
46:
  %47 = load i32, ptr addrspace(1) %28, align 4
  %48 = icmp eq i32 %47, 78
  %49 = icmp eq i32 %47, 64
  %50 = or i1 %48, %49
  %51 = icmp eq i32 %47, 71
  %52 = or i1 %50, %51
  %53 = icmp eq i32 %47, 57
  %54 = or i1 %52, %53
  br i1 %54, label %61, label %59, !prof !0
55:
  %56 = add i8 %43, -1
  store i8 %56, ptr addrspace(1) %42, align 1
  %57 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %3, ptr %57, align 8
  %58 = getelementptr i8, ptr %57, i64 8
  store ptr %58, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %46
59:
  %60 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736055459020790, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %60
61:
  %62 = load i32, ptr addrspace(1) %28, align 4
  %63 = icmp eq i32 %62, 78
  %64 = icmp eq i32 %62, 64
  %65 = or i1 %63, %64
  %66 = icmp eq i32 %62, 71
  %67 = or i1 %65, %66
  %68 = icmp eq i32 %62, 57
  %69 = or i1 %67, %68
  br i1 %69, label %70, label %59, !prof !0
70:
  %71 = getelementptr i8, ptr addrspace(1) %28, i64 40
  store ptr addrspace(1) inttoptr (i64 1 to ptr addrspace(1)), ptr addrspace(1) %71, align 8
  %72 = load i32, ptr addrspace(1) %28, align 4
  %73 = icmp eq i32 %72, 78
  %74 = icmp eq i32 %72, 64
  %75 = or i1 %73, %74
  %76 = icmp eq i32 %72, 71
  %77 = or i1 %75, %76
  %78 = icmp eq i32 %72, 57
  %79 = or i1 %77, %78
  br i1 %79, label %82, label %80, !prof !0
80:
  %81 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736059753988085, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736064048955380, ptr addrspace(1) %28, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %81
82:
  %83 = getelementptr i8, ptr addrspace(1) %28, i64 32
  %84 = load ptr addrspace(1), ptr addrspace(1) %83, align 8
  %85 = ptrtoint ptr addrspace(1) %84 to i64
  %86 = add i64 %85, -8
  %87 = icmp ult i64 %86, 281474976710648
  br i1 %87, label %88, label %80, !prof !0
88:
  %89 = load i32, ptr addrspace(1) %84, align 4
  %90 = icmp eq i32 %89, 50
  br i1 %90, label %91, label %80, !prof !0
91:
  %92 = getelementptr i8, ptr addrspace(1) %84, i64 16
  %93 = load ptr addrspace(1), ptr addrspace(1) %92, align 8
  %94 = ptrtoint ptr addrspace(1) %93 to i64
  %95 = add i64 %94, -8
  %96 = icmp ult i64 %95, 281474976710648
  br i1 %96, label %97, label %80, !prof !0
97:
  %98 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 14, i32 104, ptr null, i32 1, ptr addrspace(1) %93) #4
  %99 = icmp eq ptr addrspace(1) %98, inttoptr (i64 3 to ptr addrspace(1))
  %100 = xor i1 %99, true
  br i1 %100, label %101, label %80, !prof !0
101:
  %102 = getelementptr i8, ptr addrspace(1) %84, i64 16
  store ptr addrspace(1) %98, ptr addrspace(1) %102, align 8
  %103 = getelementptr i8, ptr addrspace(1) %84, i64 4
  %104 = load i8, ptr addrspace(1) %103, align 1
  %105 = and i8 %104, 1
  %106 = icmp eq i8 %105, 0
  br i1 %106, label %107, label %117, !prof !0
107:
  %108 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %28, ptr addrspace(1) %93) #7 [ "deopt"(i64 -2445736059753988085, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736068343922673, ptr addrspace(1) %28) ]
  %109 = load i32, ptr addrspace(1) %28, align 4
  %110 = icmp eq i32 %109, 78
  %111 = icmp eq i32 %109, 64
  %112 = or i1 %110, %111
  %113 = icmp eq i32 %109, 71
  %114 = or i1 %112, %113
  %115 = icmp eq i32 %109, 57
  %116 = or i1 %114, %115
  br i1 %116, label %123, label %121, !prof !0
117:
  %118 = add i8 %104, -1
  store i8 %118, ptr addrspace(1) %103, align 1
  %119 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %84, ptr %119, align 8
  %120 = getelementptr i8, ptr %119, i64 8
  store ptr %120, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %107
121:
  %122 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #8 [ "deopt"(i64 -2445736059753988085, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736068343922672, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %122
123:
  %124 = getelementptr i8, ptr addrspace(1) %28, i64 32
  %125 = load ptr addrspace(1), ptr addrspace(1) %124, align 8
  %126 = ptrtoint ptr addrspace(1) %125 to i64
  %127 = add i64 %126, -8
  %128 = icmp ult i64 %127, 281474976710648
  br i1 %128, label %129, label %121, !prof !0
129:
  %130 = load i32, ptr addrspace(1) %125, align 4
  %131 = icmp eq i32 %130, 50
  br i1 %131, label %132, label %121, !prof !0
132:
  %133 = getelementptr i8, ptr addrspace(1) %125, i64 16
  %134 = load ptr addrspace(1), ptr addrspace(1) %133, align 8
  %135 = icmp eq ptr addrspace(1) %134, null
  %136 = xor i1 %135, true
  br i1 %136, label %137, label %142, !prof !2
137:
  %138 = load i32, ptr addrspace(1) %28, align 4
  %139 = icmp eq i32 %138, 78
  %140 = icmp eq i32 %138, 57
  %141 = or i1 %139, %140
  br i1 %141, label %143, label %121, !prof !0
142:
  br label %241
143:
  %144 = load i32, ptr addrspace(1) %28, align 4
  %145 = icmp eq i32 %144, 78
  %146 = icmp eq i32 %144, 64
  %147 = or i1 %145, %146
  %148 = icmp eq i32 %144, 71
  %149 = or i1 %147, %148
  %150 = icmp eq i32 %144, 57
  %151 = or i1 %149, %150
  br i1 %151, label %152, label %121, !prof !0
152:
  %153 = getelementptr i8, ptr addrspace(1) %28, i64 40
  %154 = load ptr addrspace(1), ptr addrspace(1) %153, align 8
  %155 = ptrtoint ptr addrspace(1) %154 to i64
  %156 = icmp ugt i64 %155, 1
  br i1 %156, label %157, label %158, !prof !3
157:
  br label %240
158:
  %159 = load i32, ptr addrspace(1) %28, align 4
  %160 = icmp eq i32 %159, 78
  %161 = icmp eq i32 %159, 64
  %162 = or i1 %160, %161
  %163 = icmp eq i32 %159, 71
  %164 = or i1 %162, %163
  %165 = icmp eq i32 %159, 57
  %166 = or i1 %164, %165
  br i1 %166, label %167, label %121, !prof !0
167:
  %168 = getelementptr i8, ptr addrspace(1) %28, i64 40
  store ptr addrspace(1) inttoptr (i64 2 to ptr addrspace(1)), ptr addrspace(1) %168, align 8
  %169 = load i32, ptr addrspace(1) %28, align 4
  %170 = icmp eq i32 %169, 78
  %171 = icmp eq i32 %169, 64
  %172 = or i1 %170, %171
  %173 = icmp eq i32 %169, 71
  %174 = or i1 %172, %173
  %175 = icmp eq i32 %169, 57
  %176 = or i1 %174, %175
  br i1 %176, label %179, label %177, !prof !0
177:
  %178 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #9 [ "deopt"(i64 -2445736059753988085, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736072638889966, i64 -2445736068343922669, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %178
179:
  %180 = getelementptr i8, ptr addrspace(1) %28, i64 16
  %181 = load ptr addrspace(1), ptr addrspace(1) %180, align 8
  %182 = ptrtoint ptr addrspace(1) %181 to i64
  %183 = add i64 %182, -8
  %184 = icmp ult i64 %183, 281474976710648
  br i1 %184, label %185, label %177, !prof !0
185:
  %186 = load i32, ptr addrspace(1) %181, align 4
  %187 = icmp eq i32 %186, 50
  br i1 %187, label %188, label %177, !prof !0
188:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 21, i32 154, ptr null, i32 2, ptr addrspace(1) %28, ptr addrspace(1) null) #4
  %189 = load i32, ptr addrspace(1) %181, align 4
  %190 = icmp eq i32 %189, 50
  br i1 %190, label %193, label %191, !prof !0
191:
  %192 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #10 [ "deopt"(i64 -2445736059753988085, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736072638889966, i64 -2445736072638889964, i64 -2445736064048955370, ptr addrspace(1) %181, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %192
193:
  %194 = getelementptr i8, ptr addrspace(1) %181, i64 16
  %195 = load ptr addrspace(1), ptr addrspace(1) %194, align 8
  %196 = icmp eq ptr addrspace(1) %195, null
  br i1 %196, label %197, label %203, !prof !4
197:
  %198 = getelementptr i8, ptr addrspace(1) %181, i64 16
  store ptr addrspace(1) %28, ptr addrspace(1) %198, align 8
  %199 = getelementptr i8, ptr addrspace(1) %181, i64 4
  %200 = load i8, ptr addrspace(1) %199, align 1
  %201 = and i8 %200, 1
  %202 = icmp eq i8 %201, 0
  br i1 %202, label %209, label %210, !prof !0
203:
  %204 = getelementptr i8, ptr addrspace(1) %181, i64 24
  %205 = load ptr addrspace(1), ptr addrspace(1) %204, align 8
  %206 = ptrtoint ptr addrspace(1) %205 to i64
  %207 = add i64 %206, -8
  %208 = icmp ult i64 %207, 281474976710648
  br i1 %208, label %214, label %191, !prof !0
209:
  br label %224
210:
  %211 = add i8 %200, -1
  store i8 %211, ptr addrspace(1) %199, align 1
  %212 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %181, ptr %212, align 8
  %213 = getelementptr i8, ptr %212, i64 8
  store ptr %213, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %209
214:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 23, i32 154, ptr null, i32 2, ptr addrspace(1) %205, ptr addrspace(1) %28) #4
  %215 = getelementptr i8, ptr addrspace(1) %205, i64 4
  %216 = load i8, ptr addrspace(1) %215, align 1
  %217 = and i8 %216, 1
  %218 = icmp eq i8 %217, 0
  br i1 %218, label %219, label %220, !prof !0
219:
  br label %224
220:
  %221 = add i8 %216, -1
  store i8 %221, ptr addrspace(1) %215, align 1
  %222 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %205, ptr %222, align 8
  %223 = getelementptr i8, ptr %222, i64 8
  store ptr %223, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %219
224:
  %225 = load i32, ptr addrspace(1) %181, align 4
  %226 = icmp eq i32 %225, 50
  br i1 %226, label %229, label %227, !prof !0
227:
  %228 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #11 [ "deopt"(i64 -2445736059753988085, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736072638889966, i64 -2445736072638889964, i64 -2445736064048955368, ptr addrspace(1) %181, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %228
229:
  %230 = getelementptr i8, ptr addrspace(1) %181, i64 24
  store ptr addrspace(1) %28, ptr addrspace(1) %230, align 8
  %231 = getelementptr i8, ptr addrspace(1) %181, i64 4
  %232 = load i8, ptr addrspace(1) %231, align 1
  %233 = and i8 %232, 1
  %234 = icmp eq i8 %233, 0
  br i1 %234, label %235, label %236, !prof !0
235:
  br label %240
236:
  %237 = add i8 %232, -1
  store i8 %237, ptr addrspace(1) %231, align 1
  %238 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %181, ptr %238, align 8
  %239 = getelementptr i8, ptr %238, i64 8
  store ptr %239, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %235
240:
  br label %241
241:
  %242 = fadd double %17, 1.000000e+00
  %243 = fcmp oeq double %242, 9.999830e+05
  %244 = xor i1 %243, true
  br i1 %244, label %247, label %245, !prof !0
245:
  %246 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #12 [ "deopt"(i64 -2445736055459020775, ptr addrspace(1) %3, ptr addrspace(1) %5, double %242, i1 %243) ]
  ret ptr addrspace(1) %246
247:
  br label %16
248:
  %249 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #13 [ "deopt"(i64 -2445736064048955366, ptr addrspace(1) %5, double %17) ]
  ret ptr addrspace(1) %249
}
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1 immarg) #0
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1), ptr addrspace(1)) #1
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #1 = { "stackmap-miss" }
attributes #2 = { "statepoint-id"="5" }
attributes #3 = { "statepoint-id"="6" }
attributes #4 = { "gc-leaf-function" }
attributes #5 = { "statepoint-id"="10" }
attributes #6 = { "statepoint-id"="12" }
attributes #7 = { "statepoint-id"="15" "statepoint-num-patch-bytes"="107" }
attributes #8 = { "statepoint-id"="16" }
attributes #9 = { "statepoint-id"="19" }
attributes #10 = { "statepoint-id"="22" }
attributes #11 = { "statepoint-id"="24" }
attributes #12 = { "statepoint-id"="25" }
attributes #13 = { "statepoint-id"="26" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 666, i32 1}
!2 = !{!"branch_weights", i32 168, i32 498}
!3 = !{!"branch_weights", i32 168, i32 670}
!4 = !{!"branch_weights", i32 367, i32 403}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.wake.7(ptr addrspace(1) %0, ptr addrspace(1) %1) gc "statepoint-example" {
  %3 = load i32, ptr addrspace(1) %1, align 4
  %4 = icmp eq i32 %3, 78
  %5 = icmp eq i32 %3, 64
  %6 = or i1 %4, %5
  %7 = icmp eq i32 %3, 71
  %8 = or i1 %6, %7
  %9 = icmp eq i32 %3, 57
  %10 = or i1 %8, %9
  br i1 %10, label %13, label %11, !prof !0
11:
  %12 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736068343922661, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %12
13:
  %14 = getelementptr i8, ptr addrspace(1) %1, i64 40
  %15 = load ptr addrspace(1), ptr addrspace(1) %14, align 8
  %16 = ptrtoint ptr addrspace(1) %15 to i64
  %17 = icmp ugt i64 %16, 1
  br i1 %17, label %18, label %19, !prof !1
18:
  ret ptr addrspace(1) null
19:
  %20 = load i32, ptr addrspace(1) %1, align 4
  %21 = icmp eq i32 %20, 78
  %22 = icmp eq i32 %20, 64
  %23 = or i1 %21, %22
  %24 = icmp eq i32 %20, 71
  %25 = or i1 %23, %24
  %26 = icmp eq i32 %20, 57
  %27 = or i1 %25, %26
  br i1 %27, label %28, label %11, !prof !0
28:
  %29 = getelementptr i8, ptr addrspace(1) %1, i64 40
  store ptr addrspace(1) inttoptr (i64 2 to ptr addrspace(1)), ptr addrspace(1) %29, align 8
  %30 = load i32, ptr addrspace(1) %1, align 4
  %31 = icmp eq i32 %30, 78
  %32 = icmp eq i32 %30, 64
  %33 = or i1 %31, %32
  %34 = icmp eq i32 %30, 71
  %35 = or i1 %33, %34
  %36 = icmp eq i32 %30, 57
  %37 = or i1 %35, %36
  br i1 %37, label %40, label %38, !prof !0
38:
  %39 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736068343922660, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %39
40:
  %41 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %42 = load ptr addrspace(1), ptr addrspace(1) %41, align 8
  %43 = ptrtoint ptr addrspace(1) %42 to i64
  %44 = add i64 %43, -8
  %45 = icmp ult i64 %44, 281474976710648
  br i1 %45, label %46, label %38, !prof !0
46:
  %47 = load i32, ptr addrspace(1) %42, align 4
  %48 = icmp eq i32 %47, 50
  br i1 %48, label %49, label %38, !prof !0
49:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 30, i32 154, ptr null, i32 2, ptr addrspace(1) %1, ptr addrspace(1) null) #2
  %50 = load i32, ptr addrspace(1) %42, align 4
  %51 = icmp eq i32 %50, 50
  br i1 %51, label %54, label %52, !prof !0
52:
  %53 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736072638889955, i64 -2445736064048955361, ptr addrspace(1) %42, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %53
54:
  %55 = getelementptr i8, ptr addrspace(1) %42, i64 16
  %56 = load ptr addrspace(1), ptr addrspace(1) %55, align 8
  %57 = icmp eq ptr addrspace(1) %56, null
  br i1 %57, label %58, label %64, !prof !2
58:
  %59 = getelementptr i8, ptr addrspace(1) %42, i64 16
  store ptr addrspace(1) %1, ptr addrspace(1) %59, align 8
  %60 = getelementptr i8, ptr addrspace(1) %42, i64 4
  %61 = load i8, ptr addrspace(1) %60, align 1
  %62 = and i8 %61, 1
  %63 = icmp eq i8 %62, 0
  br i1 %63, label %70, label %71, !prof !0
64:
  %65 = getelementptr i8, ptr addrspace(1) %42, i64 24
  %66 = load ptr addrspace(1), ptr addrspace(1) %65, align 8
  %67 = ptrtoint ptr addrspace(1) %66 to i64
  %68 = add i64 %67, -8
  %69 = icmp ult i64 %68, 281474976710648
  br i1 %69, label %75, label %52, !prof !0
70:
  br label %85
71:
  %72 = add i8 %61, -1
  store i8 %72, ptr addrspace(1) %60, align 1
  %73 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %42, ptr %73, align 8
  %74 = getelementptr i8, ptr %73, i64 8
  store ptr %74, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %70
75:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 32, i32 154, ptr null, i32 2, ptr addrspace(1) %66, ptr addrspace(1) %1) #2
  %76 = getelementptr i8, ptr addrspace(1) %66, i64 4
  %77 = load i8, ptr addrspace(1) %76, align 1
  %78 = and i8 %77, 1
  %79 = icmp eq i8 %78, 0
  br i1 %79, label %80, label %81, !prof !0
80:
  br label %85
81:
  %82 = add i8 %77, -1
  store i8 %82, ptr addrspace(1) %76, align 1
  %83 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %66, ptr %83, align 8
  %84 = getelementptr i8, ptr %83, i64 8
  store ptr %84, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %80
85:
  %86 = load i32, ptr addrspace(1) %42, align 4
  %87 = icmp eq i32 %86, 50
  br i1 %87, label %90, label %88, !prof !0
88:
  %89 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #4 [ "deopt"(i64 -2445736072638889955, i64 -2445736064048955359, ptr addrspace(1) %42, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %89
90:
  %91 = getelementptr i8, ptr addrspace(1) %42, i64 24
  store ptr addrspace(1) %1, ptr addrspace(1) %91, align 8
  %92 = getelementptr i8, ptr addrspace(1) %42, i64 4
  %93 = load i8, ptr addrspace(1) %92, align 1
  %94 = and i8 %93, 1
  %95 = icmp eq i8 %94, 0
  br i1 %95, label %96, label %97, !prof !0
96:
  ret ptr addrspace(1) null
97:
  %98 = add i8 %93, -1
  store i8 %98, ptr addrspace(1) %92, align 1
  %99 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %42, ptr %99, align 8
  %100 = getelementptr i8, ptr %99, i64 8
  store ptr %100, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %96
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="27" }
attributes #1 = { "statepoint-id"="28" }
attributes #2 = { "gc-leaf-function" }
attributes #3 = { "statepoint-id"="31" }
attributes #4 = { "statepoint-id"="33" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 172, i32 739}
!2 = !{!"branch_weights", i32 367, i32 403}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.send.6(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = load i32, ptr addrspace(1) %1, align 4
  %5 = icmp eq i32 %4, 78
  %6 = icmp eq i32 %4, 64
  %7 = or i1 %5, %6
  %8 = icmp eq i32 %4, 71
  %9 = or i1 %7, %8
  %10 = icmp eq i32 %4, 57
  %11 = or i1 %9, %10
  br i1 %11, label %14, label %12, !prof !0
12:
  %13 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955358, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %13
14:
  %15 = getelementptr i8, ptr addrspace(1) %1, i64 32
  %16 = load ptr addrspace(1), ptr addrspace(1) %15, align 8
  %17 = ptrtoint ptr addrspace(1) %16 to i64
  %18 = add i64 %17, -8
  %19 = icmp ult i64 %18, 281474976710648
  br i1 %19, label %20, label %12, !prof !0
20:
  %21 = load i32, ptr addrspace(1) %16, align 4
  %22 = icmp eq i32 %21, 50
  br i1 %22, label %23, label %12, !prof !0
23:
  %24 = ptrtoint ptr addrspace(1) %2 to i64
  %25 = add i64 %24, -8
  %26 = icmp ult i64 %25, 281474976710648
  br i1 %26, label %27, label %12, !prof !0
27:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 36, i32 154, ptr null, i32 2, ptr addrspace(1) %2, ptr addrspace(1) null) #1
  %28 = load i32, ptr addrspace(1) %16, align 4
  %29 = icmp eq i32 %28, 50
  br i1 %29, label %32, label %30, !prof !0
30:
  %31 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736068343922653, ptr addrspace(1) %1, i64 -2445736064048955355, ptr addrspace(1) %16, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %31
32:
  %33 = getelementptr i8, ptr addrspace(1) %16, i64 16
  %34 = load ptr addrspace(1), ptr addrspace(1) %33, align 8
  %35 = icmp eq ptr addrspace(1) %34, null
  br i1 %35, label %36, label %42, !prof !1
36:
  %37 = getelementptr i8, ptr addrspace(1) %16, i64 16
  store ptr addrspace(1) %2, ptr addrspace(1) %37, align 8
  %38 = getelementptr i8, ptr addrspace(1) %16, i64 4
  %39 = load i8, ptr addrspace(1) %38, align 1
  %40 = and i8 %39, 1
  %41 = icmp eq i8 %40, 0
  br i1 %41, label %48, label %49, !prof !0
42:
  %43 = getelementptr i8, ptr addrspace(1) %16, i64 24
  %44 = load ptr addrspace(1), ptr addrspace(1) %43, align 8
  %45 = ptrtoint ptr addrspace(1) %44 to i64
  %46 = add i64 %45, -8
  %47 = icmp ult i64 %46, 281474976710648
  br i1 %47, label %53, label %30, !prof !0
48:
  br label %63
49:
  %50 = add i8 %39, -1
  store i8 %50, ptr addrspace(1) %38, align 1
  %51 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %16, ptr %51, align 8
  %52 = getelementptr i8, ptr %51, i64 8
  store ptr %52, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %48
53:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 38, i32 154, ptr null, i32 2, ptr addrspace(1) %44, ptr addrspace(1) %2) #1
  %54 = getelementptr i8, ptr addrspace(1) %44, i64 4
  %55 = load i8, ptr addrspace(1) %54, align 1
  %56 = and i8 %55, 1
  %57 = icmp eq i8 %56, 0
  br i1 %57, label %58, label %59, !prof !0
58:
  br label %63
59:
  %60 = add i8 %55, -1
  store i8 %60, ptr addrspace(1) %54, align 1
  %61 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %44, ptr %61, align 8
  %62 = getelementptr i8, ptr %61, i64 8
  store ptr %62, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %58
63:
  %64 = load i32, ptr addrspace(1) %16, align 4
  %65 = icmp eq i32 %64, 50
  br i1 %65, label %68, label %66, !prof !0
66:
  %67 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736068343922653, ptr addrspace(1) %1, i64 -2445736064048955353, ptr addrspace(1) %16, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %67
68:
  %69 = getelementptr i8, ptr addrspace(1) %16, i64 24
  store ptr addrspace(1) %2, ptr addrspace(1) %69, align 8
  %70 = getelementptr i8, ptr addrspace(1) %16, i64 4
  %71 = load i8, ptr addrspace(1) %70, align 1
  %72 = and i8 %71, 1
  %73 = icmp eq i8 %72, 0
  br i1 %73, label %74, label %83, !prof !0
74:
  %75 = load i32, ptr addrspace(1) %1, align 4
  %76 = icmp eq i32 %75, 78
  %77 = icmp eq i32 %75, 64
  %78 = or i1 %76, %77
  %79 = icmp eq i32 %75, 71
  %80 = or i1 %78, %79
  %81 = icmp eq i32 %75, 57
  %82 = or i1 %80, %81
  br i1 %82, label %89, label %87, !prof !0
83:
  %84 = add i8 %71, -1
  store i8 %84, ptr addrspace(1) %70, align 1
  %85 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %16, ptr %85, align 8
  %86 = getelementptr i8, ptr %85, i64 8
  store ptr %86, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %74
87:
  %88 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #4 [ "deopt"(i64 -2445736068343922648, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %88
89:
  %90 = load i32, ptr addrspace(1) %1, align 4
  %91 = icmp eq i32 %90, 78
  %92 = icmp eq i32 %90, 64
  %93 = or i1 %91, %92
  %94 = icmp eq i32 %90, 71
  %95 = or i1 %93, %94
  %96 = icmp eq i32 %90, 57
  %97 = or i1 %95, %96
  br i1 %97, label %98, label %87, !prof !0
98:
  %99 = getelementptr i8, ptr addrspace(1) %1, i64 40
  %100 = load ptr addrspace(1), ptr addrspace(1) %99, align 8
  %101 = ptrtoint ptr addrspace(1) %100 to i64
  %102 = icmp ugt i64 %101, 1
  br i1 %102, label %103, label %104, !prof !2
103:
  br label %186
104:
  %105 = load i32, ptr addrspace(1) %1, align 4
  %106 = icmp eq i32 %105, 78
  %107 = icmp eq i32 %105, 64
  %108 = or i1 %106, %107
  %109 = icmp eq i32 %105, 71
  %110 = or i1 %108, %109
  %111 = icmp eq i32 %105, 57
  %112 = or i1 %110, %111
  br i1 %112, label %113, label %87, !prof !0
113:
  %114 = getelementptr i8, ptr addrspace(1) %1, i64 40
  store ptr addrspace(1) inttoptr (i64 2 to ptr addrspace(1)), ptr addrspace(1) %114, align 8
  %115 = load i32, ptr addrspace(1) %1, align 4
  %116 = icmp eq i32 %115, 78
  %117 = icmp eq i32 %115, 64
  %118 = or i1 %116, %117
  %119 = icmp eq i32 %115, 71
  %120 = or i1 %118, %119
  %121 = icmp eq i32 %115, 57
  %122 = or i1 %120, %121
  br i1 %122, label %125, label %123, !prof !0
123:
  %124 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736072638889943, i64 -2445736068343922646, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %124
125:
  %126 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %127 = load ptr addrspace(1), ptr addrspace(1) %126, align 8
  %128 = ptrtoint ptr addrspace(1) %127 to i64
  %129 = add i64 %128, -8
  %130 = icmp ult i64 %129, 281474976710648
  br i1 %130, label %131, label %123, !prof !0
131:
  %132 = load i32, ptr addrspace(1) %127, align 4
  %133 = icmp eq i32 %132, 50
  br i1 %133, label %134, label %123, !prof !0
134:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 44, i32 154, ptr null, i32 2, ptr addrspace(1) %1, ptr addrspace(1) null) #1
  %135 = load i32, ptr addrspace(1) %127, align 4
  %136 = icmp eq i32 %135, 50
  br i1 %136, label %139, label %137, !prof !0
137:
  %138 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736072638889943, i64 -2445736072638889941, i64 -2445736064048955347, ptr addrspace(1) %127, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %138
139:
  %140 = getelementptr i8, ptr addrspace(1) %127, i64 16
  %141 = load ptr addrspace(1), ptr addrspace(1) %140, align 8
  %142 = icmp eq ptr addrspace(1) %141, null
  br i1 %142, label %143, label %149, !prof !1
143:
  %144 = getelementptr i8, ptr addrspace(1) %127, i64 16
  store ptr addrspace(1) %1, ptr addrspace(1) %144, align 8
  %145 = getelementptr i8, ptr addrspace(1) %127, i64 4
  %146 = load i8, ptr addrspace(1) %145, align 1
  %147 = and i8 %146, 1
  %148 = icmp eq i8 %147, 0
  br i1 %148, label %155, label %156, !prof !0
149:
  %150 = getelementptr i8, ptr addrspace(1) %127, i64 24
  %151 = load ptr addrspace(1), ptr addrspace(1) %150, align 8
  %152 = ptrtoint ptr addrspace(1) %151 to i64
  %153 = add i64 %152, -8
  %154 = icmp ult i64 %153, 281474976710648
  br i1 %154, label %160, label %137, !prof !0
155:
  br label %170
156:
  %157 = add i8 %146, -1
  store i8 %157, ptr addrspace(1) %145, align 1
  %158 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %127, ptr %158, align 8
  %159 = getelementptr i8, ptr %158, i64 8
  store ptr %159, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %155
160:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 46, i32 154, ptr null, i32 2, ptr addrspace(1) %151, ptr addrspace(1) %1) #1
  %161 = getelementptr i8, ptr addrspace(1) %151, i64 4
  %162 = load i8, ptr addrspace(1) %161, align 1
  %163 = and i8 %162, 1
  %164 = icmp eq i8 %163, 0
  br i1 %164, label %165, label %166, !prof !0
165:
  br label %170
166:
  %167 = add i8 %162, -1
  store i8 %167, ptr addrspace(1) %161, align 1
  %168 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %151, ptr %168, align 8
  %169 = getelementptr i8, ptr %168, i64 8
  store ptr %169, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %165
170:
  %171 = load i32, ptr addrspace(1) %127, align 4
  %172 = icmp eq i32 %171, 50
  br i1 %172, label %175, label %173, !prof !0
173:
  %174 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #7 [ "deopt"(i64 -2445736072638889943, i64 -2445736072638889941, i64 -2445736064048955345, ptr addrspace(1) %127, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %174
175:
  %176 = getelementptr i8, ptr addrspace(1) %127, i64 24
  store ptr addrspace(1) %1, ptr addrspace(1) %176, align 8
  %177 = getelementptr i8, ptr addrspace(1) %127, i64 4
  %178 = load i8, ptr addrspace(1) %177, align 1
  %179 = and i8 %178, 1
  %180 = icmp eq i8 %179, 0
  br i1 %180, label %181, label %182, !prof !0
181:
  br label %186
182:
  %183 = add i8 %178, -1
  store i8 %183, ptr addrspace(1) %177, align 1
  %184 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %127, ptr %184, align 8
  %185 = getelementptr i8, ptr %184, i64 8
  store ptr %185, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %181
186:
  ret ptr addrspace(1) null
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="34" }
attributes #1 = { "gc-leaf-function" }
attributes #2 = { "statepoint-id"="37" }
attributes #3 = { "statepoint-id"="39" }
attributes #4 = { "statepoint-id"="40" }
attributes #5 = { "statepoint-id"="42" }
attributes #6 = { "statepoint-id"="45" }
attributes #7 = { "statepoint-id"="47" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 367, i32 403}
!2 = !{!"branch_weights", i32 172, i32 739}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.handle.9(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = load i32, ptr addrspace(1) %1, align 4
  %5 = icmp eq i32 %4, 78
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736064048955344, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %7
8:
  %9 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %10 = load ptr addrspace(1), ptr addrspace(1) %9, align 8
  %11 = ptrtoint ptr addrspace(1) %10 to i64
  %12 = icmp uge i64 %11, 562949953421312
  br i1 %12, label %13, label %6, !prof !0
13:
  %14 = ptrtoint ptr addrspace(1) %10 to i64
  %15 = add i64 %14, -562949953421312
  %16 = bitcast i64 %15 to double
  %17 = fadd double %16, 7.000000e+00
  %18 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %19 = bitcast double %17 to i64
  %20 = add i64 %19, 562949953421312
  %21 = inttoptr i64 %20 to ptr addrspace(1)
  store ptr addrspace(1) %21, ptr addrspace(1) %18, align 8
  %22 = fcmp olt double %17, 1.000000e+03
  %23 = xor i1 %22, true
  br i1 %23, label %24, label %30, !prof !1
24:
  %25 = fsub double %17, 1.000000e+03
  %26 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %27 = bitcast double %25 to i64
  %28 = add i64 %27, 562949953421312
  %29 = inttoptr i64 %28 to ptr addrspace(1)
  store ptr addrspace(1) %29, ptr addrspace(1) %26, align 8
  br label %31
30:
  br label %31
31:
  %32 = getelementptr i8, ptr addrspace(1) %1, i64 24
  %33 = load ptr addrspace(1), ptr addrspace(1) %32, align 8
  %34 = load ptr addrspace(1), ptr inttoptr (i64 140382214055824 to ptr), align 8
  %35 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %36 = load ptr addrspace(1), ptr addrspace(1) %35, align 8
  %37 = ptrtoint ptr addrspace(1) %33 to i64
  %38 = add i64 %37, -8
  %39 = icmp ult i64 %38, 281474976710648
  br i1 %39, label %42, label %40, !prof !0
40:
  %41 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736055459020749, ptr addrspace(1) %1, ptr addrspace(1) %2, ptr addrspace(1) %33, i32 1, i64 -2445736046869086209, i32 1, i64 81, i64 0, ptr addrspace(1) %36, i64 0) ]
  ret ptr addrspace(1) %41
42:
  %43 = load i32, ptr addrspace(1) %33, align 4
  %44 = icmp eq i32 %43, 64
  br i1 %44, label %45, label %40, !prof !0
45:
  %46 = getelementptr i8, ptr addrspace(1) %33, i64 32
  %47 = load ptr addrspace(1), ptr addrspace(1) %46, align 8
  %48 = ptrtoint ptr addrspace(1) %47 to i64
  %49 = add i64 %48, -8
  %50 = icmp ult i64 %49, 281474976710648
  br i1 %50, label %51, label %40, !prof !0
51:
  %52 = load i32, ptr addrspace(1) %47, align 4
  %53 = icmp eq i32 %52, 50
  br i1 %53, label %54, label %40, !prof !0
54:
  %55 = getelementptr i8, ptr addrspace(1) %47, i64 16
  %56 = load ptr addrspace(1), ptr addrspace(1) %55, align 8
  %57 = icmp eq ptr addrspace(1) %56, null
  br i1 %57, label %58, label %62, !prof !2
58:
  %59 = load ptr, ptr inttoptr (i64 140382214048648 to ptr), align 8
  %60 = load ptr, ptr inttoptr (i64 140382214048664 to ptr), align 8
  %61 = icmp ule ptr %59, %60
  br i1 %61, label %68, label %79, !prof !0
62:
  %63 = getelementptr i8, ptr addrspace(1) %47, i64 24
  %64 = load ptr addrspace(1), ptr addrspace(1) %63, align 8
  %65 = ptrtoint ptr addrspace(1) %64 to i64
  %66 = add i64 %65, -8
  %67 = icmp ult i64 %66, 281474976710648
  br i1 %67, label %85, label %40, !prof !0
68:
  %69 = load volatile ptr addrspace(1), ptr inttoptr (i64 140382214048648 to ptr), align 8
  %70 = getelementptr i8, ptr addrspace(1) %69, i64 32
  store ptr addrspace(1) %70, ptr inttoptr (i64 140382214048648 to ptr), align 8
  store i64 25769803857, ptr addrspace(1) %69, align 4
  %71 = getelementptr i8, ptr addrspace(1) %69, i64 8
  store ptr addrspace(1) null, ptr addrspace(1) %71, align 8
  %72 = getelementptr i8, ptr addrspace(1) %69, i64 16
  store ptr addrspace(1) %36, ptr addrspace(1) %72, align 8
  %73 = getelementptr i8, ptr addrspace(1) %69, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %73, align 8
  %74 = getelementptr i8, ptr addrspace(1) %47, i64 16
  store ptr addrspace(1) %69, ptr addrspace(1) %74, align 8
  %75 = getelementptr i8, ptr addrspace(1) %47, i64 4
  %76 = load i8, ptr addrspace(1) %75, align 1
  %77 = and i8 %76, 1
  %78 = icmp eq i8 %77, 0
  br i1 %78, label %80, label %81, !prof !0
79:
  call void @collect() #3
  br label %68
80:
  br label %105
81:
  %82 = add i8 %76, -1
  store i8 %82, ptr addrspace(1) %75, align 1
  %83 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %47, ptr %83, align 8
  %84 = getelementptr i8, ptr %83, i64 8
  store ptr %84, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %80
85:
  %86 = load ptr, ptr inttoptr (i64 140382214048648 to ptr), align 8
  %87 = load ptr, ptr inttoptr (i64 140382214048664 to ptr), align 8
  %88 = icmp ule ptr %86, %87
  br i1 %88, label %89, label %99, !prof !0
89:
  %90 = load volatile ptr addrspace(1), ptr inttoptr (i64 140382214048648 to ptr), align 8
  %91 = getelementptr i8, ptr addrspace(1) %90, i64 32
  store ptr addrspace(1) %91, ptr inttoptr (i64 140382214048648 to ptr), align 8
  store i64 25769803857, ptr addrspace(1) %90, align 4
  %92 = getelementptr i8, ptr addrspace(1) %90, i64 8
  store ptr addrspace(1) null, ptr addrspace(1) %92, align 8
  %93 = getelementptr i8, ptr addrspace(1) %90, i64 16
  store ptr addrspace(1) %36, ptr addrspace(1) %93, align 8
  %94 = getelementptr i8, ptr addrspace(1) %90, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %94, align 8
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 56, i32 154, ptr null, i32 2, ptr addrspace(1) %64, ptr addrspace(1) %90) #4
  %95 = getelementptr i8, ptr addrspace(1) %64, i64 4
  %96 = load i8, ptr addrspace(1) %95, align 1
  %97 = and i8 %96, 1
  %98 = icmp eq i8 %97, 0
  br i1 %98, label %100, label %101, !prof !0
99:
  call void @collect() #5
  br label %89
100:
  br label %105
101:
  %102 = add i8 %96, -1
  store i8 %102, ptr addrspace(1) %95, align 1
  %103 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %64, ptr %103, align 8
  %104 = getelementptr i8, ptr %103, i64 8
  store ptr %104, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %100
105:
  %106 = phi ptr addrspace(1) [ %69, %80 ], [ %90, %100 ]
  %107 = load i32, ptr addrspace(1) %47, align 4
  %108 = icmp eq i32 %107, 50
  br i1 %108, label %111, label %109, !prof !0
109:
  %110 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736064048955340, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 -2445736068343922635, ptr addrspace(1) %33, i64 -2445736064048955335, ptr addrspace(1) %47, ptr addrspace(1) %106) ]
  ret ptr addrspace(1) %110
111:
  %112 = getelementptr i8, ptr addrspace(1) %47, i64 24
  store ptr addrspace(1) %106, ptr addrspace(1) %112, align 8
  %113 = getelementptr i8, ptr addrspace(1) %47, i64 4
  %114 = load i8, ptr addrspace(1) %113, align 1
  %115 = and i8 %114, 1
  %116 = icmp eq i8 %115, 0
  br i1 %116, label %117, label %126, !prof !0
117:
  %118 = load i32, ptr addrspace(1) %33, align 4
  %119 = icmp eq i32 %118, 78
  %120 = icmp eq i32 %118, 64
  %121 = or i1 %119, %120
  %122 = icmp eq i32 %118, 71
  %123 = or i1 %121, %122
  %124 = icmp eq i32 %118, 57
  %125 = or i1 %123, %124
  br i1 %125, label %132, label %130, !prof !0
126:
  %127 = add i8 %114, -1
  store i8 %127, ptr addrspace(1) %113, align 1
  %128 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %47, ptr %128, align 8
  %129 = getelementptr i8, ptr %128, i64 8
  store ptr %129, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %117
130:
  %131 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #7 [ "deopt"(i64 -2445736064048955340, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 -2445736068343922630, ptr addrspace(1) %33) ]
  ret ptr addrspace(1) %131
132:
  %133 = load i32, ptr addrspace(1) %33, align 4
  %134 = icmp eq i32 %133, 78
  %135 = icmp eq i32 %133, 64
  %136 = or i1 %134, %135
  %137 = icmp eq i32 %133, 71
  %138 = or i1 %136, %137
  %139 = icmp eq i32 %133, 57
  %140 = or i1 %138, %139
  br i1 %140, label %141, label %130, !prof !0
141:
  %142 = getelementptr i8, ptr addrspace(1) %33, i64 40
  %143 = load ptr addrspace(1), ptr addrspace(1) %142, align 8
  %144 = ptrtoint ptr addrspace(1) %143 to i64
  %145 = icmp ugt i64 %144, 1
  br i1 %145, label %146, label %147, !prof !3
146:
  br label %229
147:
  %148 = load i32, ptr addrspace(1) %33, align 4
  %149 = icmp eq i32 %148, 78
  %150 = icmp eq i32 %148, 64
  %151 = or i1 %149, %150
  %152 = icmp eq i32 %148, 71
  %153 = or i1 %151, %152
  %154 = icmp eq i32 %148, 57
  %155 = or i1 %153, %154
  br i1 %155, label %156, label %130, !prof !0
156:
  %157 = getelementptr i8, ptr addrspace(1) %33, i64 40
  store ptr addrspace(1) inttoptr (i64 2 to ptr addrspace(1)), ptr addrspace(1) %157, align 8
  %158 = load i32, ptr addrspace(1) %33, align 4
  %159 = icmp eq i32 %158, 78
  %160 = icmp eq i32 %158, 64
  %161 = or i1 %159, %160
  %162 = icmp eq i32 %158, 71
  %163 = or i1 %161, %162
  %164 = icmp eq i32 %158, 57
  %165 = or i1 %163, %164
  br i1 %165, label %168, label %166, !prof !0
166:
  %167 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #8 [ "deopt"(i64 -2445736064048955340, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 -2445736072638889925, i64 -2445736068343922628, ptr addrspace(1) %33) ]
  ret ptr addrspace(1) %167
168:
  %169 = getelementptr i8, ptr addrspace(1) %33, i64 16
  %170 = load ptr addrspace(1), ptr addrspace(1) %169, align 8
  %171 = ptrtoint ptr addrspace(1) %170 to i64
  %172 = add i64 %171, -8
  %173 = icmp ult i64 %172, 281474976710648
  br i1 %173, label %174, label %166, !prof !0
174:
  %175 = load i32, ptr addrspace(1) %170, align 4
  %176 = icmp eq i32 %175, 50
  br i1 %176, label %177, label %166, !prof !0
177:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 62, i32 154, ptr null, i32 2, ptr addrspace(1) %33, ptr addrspace(1) null) #4
  %178 = load i32, ptr addrspace(1) %170, align 4
  %179 = icmp eq i32 %178, 50
  br i1 %179, label %182, label %180, !prof !0
180:
  %181 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #9 [ "deopt"(i64 -2445736064048955340, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 -2445736072638889925, i64 -2445736072638889923, i64 -2445736064048955329, ptr addrspace(1) %170, ptr addrspace(1) %33) ]
  ret ptr addrspace(1) %181
182:
  %183 = getelementptr i8, ptr addrspace(1) %170, i64 16
  %184 = load ptr addrspace(1), ptr addrspace(1) %183, align 8
  %185 = icmp eq ptr addrspace(1) %184, null
  br i1 %185, label %186, label %192, !prof !2
186:
  %187 = getelementptr i8, ptr addrspace(1) %170, i64 16
  store ptr addrspace(1) %33, ptr addrspace(1) %187, align 8
  %188 = getelementptr i8, ptr addrspace(1) %170, i64 4
  %189 = load i8, ptr addrspace(1) %188, align 1
  %190 = and i8 %189, 1
  %191 = icmp eq i8 %190, 0
  br i1 %191, label %198, label %199, !prof !0
192:
  %193 = getelementptr i8, ptr addrspace(1) %170, i64 24
  %194 = load ptr addrspace(1), ptr addrspace(1) %193, align 8
  %195 = ptrtoint ptr addrspace(1) %194 to i64
  %196 = add i64 %195, -8
  %197 = icmp ult i64 %196, 281474976710648
  br i1 %197, label %203, label %180, !prof !0
198:
  br label %213
199:
  %200 = add i8 %189, -1
  store i8 %200, ptr addrspace(1) %188, align 1
  %201 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %170, ptr %201, align 8
  %202 = getelementptr i8, ptr %201, i64 8
  store ptr %202, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %198
203:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 64, i32 154, ptr null, i32 2, ptr addrspace(1) %194, ptr addrspace(1) %33) #4
  %204 = getelementptr i8, ptr addrspace(1) %194, i64 4
  %205 = load i8, ptr addrspace(1) %204, align 1
  %206 = and i8 %205, 1
  %207 = icmp eq i8 %206, 0
  br i1 %207, label %208, label %209, !prof !0
208:
  br label %213
209:
  %210 = add i8 %205, -1
  store i8 %210, ptr addrspace(1) %204, align 1
  %211 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %194, ptr %211, align 8
  %212 = getelementptr i8, ptr %211, i64 8
  store ptr %212, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %208
213:
  %214 = load i32, ptr addrspace(1) %170, align 4
  %215 = icmp eq i32 %214, 50
  br i1 %215, label %218, label %216, !prof !0
216:
  %217 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #10 [ "deopt"(i64 -2445736064048955340, ptr addrspace(1) %1, ptr addrspace(1) %2, i64 -2445736072638889925, i64 -2445736072638889923, i64 -2445736064048955327, ptr addrspace(1) %170, ptr addrspace(1) %33) ]
  ret ptr addrspace(1) %217
218:
  %219 = getelementptr i8, ptr addrspace(1) %170, i64 24
  store ptr addrspace(1) %33, ptr addrspace(1) %219, align 8
  %220 = getelementptr i8, ptr addrspace(1) %170, i64 4
  %221 = load i8, ptr addrspace(1) %220, align 1
  %222 = and i8 %221, 1
  %223 = icmp eq i8 %222, 0
  br i1 %223, label %224, label %225, !prof !0
224:
  br label %229
225:
  %226 = add i8 %221, -1
  store i8 %226, ptr addrspace(1) %220, align 1
  %227 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %170, ptr %227, align 8
  %228 = getelementptr i8, ptr %227, i64 8
  store ptr %228, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %224
229:
  %230 = ptrtoint ptr addrspace(1) %2 to i64
  %231 = add i64 %230, -8
  %232 = icmp ult i64 %231, 281474976710648
  br i1 %232, label %235, label %233, !prof !0
233:
  %234 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #11 [ "deopt"(i64 -2445736064048955326, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %234
235:
  %236 = load i32, ptr addrspace(1) %2, align 4
  %237 = icmp eq i32 %236, 81
  br i1 %237, label %238, label %233, !prof !0
238:
  %239 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %240 = load ptr addrspace(1), ptr addrspace(1) %239, align 8
  %241 = ptrtoint ptr addrspace(1) %240 to i64
  %242 = icmp uge i64 %241, 562949953421312
  br i1 %242, label %243, label %233, !prof !0
243:
  %244 = ptrtoint ptr addrspace(1) %240 to i64
  %245 = add i64 %244, -562949953421312
  %246 = bitcast i64 %245 to double
  %247 = fsub double %246, 1.000000e+00
  %248 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %249 = bitcast double %247 to i64
  %250 = add i64 %249, 562949953421312
  %251 = inttoptr i64 %250 to ptr addrspace(1)
  store ptr addrspace(1) %251, ptr addrspace(1) %248, align 8
  %252 = fcmp ogt double %247, 0.000000e+00
  br i1 %252, label %255, label %253, !prof !0
253:
  %254 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #12 [ "deopt"(i64 -2445736059753988029, ptr addrspace(1) %1, ptr addrspace(1) %2, i1 %252) ]
  ret ptr addrspace(1) %254
255:
  %256 = load i32, ptr addrspace(1) %1, align 4
  %257 = icmp eq i32 %256, 78
  br i1 %257, label %258, label %253, !prof !0
258:
  %259 = getelementptr i8, ptr addrspace(1) %1, i64 32
  %260 = load ptr addrspace(1), ptr addrspace(1) %259, align 8
  %261 = ptrtoint ptr addrspace(1) %260 to i64
  %262 = add i64 %261, -8
  %263 = icmp ult i64 %262, 281474976710648
  br i1 %263, label %264, label %253, !prof !0
264:
  %265 = load i32, ptr addrspace(1) %260, align 4
  %266 = icmp eq i32 %265, 50
  br i1 %266, label %267, label %253, !prof !0
267:
  %268 = getelementptr i8, ptr addrspace(1) %2, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %268, align 8
  %269 = getelementptr i8, ptr addrspace(1) %260, i64 16
  %270 = load ptr addrspace(1), ptr addrspace(1) %269, align 8
  %271 = icmp eq ptr addrspace(1) %270, null
  br i1 %271, label %272, label %278, !prof !2
272:
  %273 = getelementptr i8, ptr addrspace(1) %260, i64 16
  store ptr addrspace(1) %2, ptr addrspace(1) %273, align 8
  %274 = getelementptr i8, ptr addrspace(1) %260, i64 4
  %275 = load i8, ptr addrspace(1) %274, align 1
  %276 = and i8 %275, 1
  %277 = icmp eq i8 %276, 0
  br i1 %277, label %284, label %285, !prof !0
278:
  %279 = getelementptr i8, ptr addrspace(1) %260, i64 24
  %280 = load ptr addrspace(1), ptr addrspace(1) %279, align 8
  %281 = ptrtoint ptr addrspace(1) %280 to i64
  %282 = add i64 %281, -8
  %283 = icmp ult i64 %282, 281474976710648
  br i1 %283, label %291, label %289, !prof !0
284:
  br label %301
285:
  %286 = add i8 %275, -1
  store i8 %286, ptr addrspace(1) %274, align 1
  %287 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %260, ptr %287, align 8
  %288 = getelementptr i8, ptr %287, i64 8
  store ptr %288, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %284
289:
  %290 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #13 [ "deopt"(i64 -2445736072638889916, i64 -2445736068343922619, ptr addrspace(1) %1, i64 -2445736059753988026, ptr addrspace(1) %260, ptr addrspace(1) %2, i1 %271) ]
  ret ptr addrspace(1) %290
291:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 71, i32 154, ptr null, i32 2, ptr addrspace(1) %280, ptr addrspace(1) %2) #4
  %292 = getelementptr i8, ptr addrspace(1) %280, i64 4
  %293 = load i8, ptr addrspace(1) %292, align 1
  %294 = and i8 %293, 1
  %295 = icmp eq i8 %294, 0
  br i1 %295, label %296, label %297, !prof !0
296:
  br label %301
297:
  %298 = add i8 %293, -1
  store i8 %298, ptr addrspace(1) %292, align 1
  %299 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %280, ptr %299, align 8
  %300 = getelementptr i8, ptr %299, i64 8
  store ptr %300, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %296
301:
  %302 = load i32, ptr addrspace(1) %260, align 4
  %303 = icmp eq i32 %302, 50
  br i1 %303, label %306, label %304, !prof !0
304:
  %305 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #14 [ "deopt"(i64 -2445736072638889916, i64 -2445736068343922619, ptr addrspace(1) %1, i64 -2445736064048955320, ptr addrspace(1) %260, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %305
306:
  %307 = getelementptr i8, ptr addrspace(1) %260, i64 24
  store ptr addrspace(1) %2, ptr addrspace(1) %307, align 8
  %308 = getelementptr i8, ptr addrspace(1) %260, i64 4
  %309 = load i8, ptr addrspace(1) %308, align 1
  %310 = and i8 %309, 1
  %311 = icmp eq i8 %310, 0
  br i1 %311, label %312, label %321, !prof !0
312:
  %313 = load i32, ptr addrspace(1) %1, align 4
  %314 = icmp eq i32 %313, 78
  %315 = icmp eq i32 %313, 64
  %316 = or i1 %314, %315
  %317 = icmp eq i32 %313, 71
  %318 = or i1 %316, %317
  %319 = icmp eq i32 %313, 57
  %320 = or i1 %318, %319
  br i1 %320, label %327, label %325, !prof !0
321:
  %322 = add i8 %309, -1
  store i8 %322, ptr addrspace(1) %308, align 1
  %323 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %260, ptr %323, align 8
  %324 = getelementptr i8, ptr %323, i64 8
  store ptr %324, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %312
325:
  %326 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #15 [ "deopt"(i64 -2445736072638889916, i64 -2445736068343922615, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %326
327:
  %328 = load i32, ptr addrspace(1) %1, align 4
  %329 = icmp eq i32 %328, 78
  %330 = icmp eq i32 %328, 64
  %331 = or i1 %329, %330
  %332 = icmp eq i32 %328, 71
  %333 = or i1 %331, %332
  %334 = icmp eq i32 %328, 57
  %335 = or i1 %333, %334
  br i1 %335, label %336, label %325, !prof !0
336:
  %337 = getelementptr i8, ptr addrspace(1) %1, i64 40
  %338 = load ptr addrspace(1), ptr addrspace(1) %337, align 8
  %339 = ptrtoint ptr addrspace(1) %338 to i64
  %340 = icmp ugt i64 %339, 1
  br i1 %340, label %341, label %342, !prof !3
341:
  br label %424
342:
  %343 = load i32, ptr addrspace(1) %1, align 4
  %344 = icmp eq i32 %343, 78
  %345 = icmp eq i32 %343, 64
  %346 = or i1 %344, %345
  %347 = icmp eq i32 %343, 71
  %348 = or i1 %346, %347
  %349 = icmp eq i32 %343, 57
  %350 = or i1 %348, %349
  br i1 %350, label %351, label %325, !prof !0
351:
  %352 = getelementptr i8, ptr addrspace(1) %1, i64 40
  store ptr addrspace(1) inttoptr (i64 2 to ptr addrspace(1)), ptr addrspace(1) %352, align 8
  %353 = load i32, ptr addrspace(1) %1, align 4
  %354 = icmp eq i32 %353, 78
  %355 = icmp eq i32 %353, 64
  %356 = or i1 %354, %355
  %357 = icmp eq i32 %353, 71
  %358 = or i1 %356, %357
  %359 = icmp eq i32 %353, 57
  %360 = or i1 %358, %359
  br i1 %360, label %363, label %361, !prof !0
361:
  %362 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #16 [ "deopt"(i64 -2445736072638889916, i64 -2445736072638889910, i64 -2445736068343922613, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %362
363:
  %364 = getelementptr i8, ptr addrspace(1) %1, i64 16
  %365 = load ptr addrspace(1), ptr addrspace(1) %364, align 8
  %366 = ptrtoint ptr addrspace(1) %365 to i64
  %367 = add i64 %366, -8
  %368 = icmp ult i64 %367, 281474976710648
  br i1 %368, label %369, label %361, !prof !0
369:
  %370 = load i32, ptr addrspace(1) %365, align 4
  %371 = icmp eq i32 %370, 50
  br i1 %371, label %372, label %361, !prof !0
372:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 77, i32 154, ptr null, i32 2, ptr addrspace(1) %1, ptr addrspace(1) null) #4
  %373 = load i32, ptr addrspace(1) %365, align 4
  %374 = icmp eq i32 %373, 50
  br i1 %374, label %377, label %375, !prof !0
375:
  %376 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #17 [ "deopt"(i64 -2445736072638889916, i64 -2445736072638889910, i64 -2445736072638889908, i64 -2445736064048955314, ptr addrspace(1) %365, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %376
377:
  %378 = getelementptr i8, ptr addrspace(1) %365, i64 16
  %379 = load ptr addrspace(1), ptr addrspace(1) %378, align 8
  %380 = icmp eq ptr addrspace(1) %379, null
  br i1 %380, label %381, label %387, !prof !2
381:
  %382 = getelementptr i8, ptr addrspace(1) %365, i64 16
  store ptr addrspace(1) %1, ptr addrspace(1) %382, align 8
  %383 = getelementptr i8, ptr addrspace(1) %365, i64 4
  %384 = load i8, ptr addrspace(1) %383, align 1
  %385 = and i8 %384, 1
  %386 = icmp eq i8 %385, 0
  br i1 %386, label %393, label %394, !prof !0
387:
  %388 = getelementptr i8, ptr addrspace(1) %365, i64 24
  %389 = load ptr addrspace(1), ptr addrspace(1) %388, align 8
  %390 = ptrtoint ptr addrspace(1) %389 to i64
  %391 = add i64 %390, -8
  %392 = icmp ult i64 %391, 281474976710648
  br i1 %392, label %398, label %375, !prof !0
393:
  br label %408
394:
  %395 = add i8 %384, -1
  store i8 %395, ptr addrspace(1) %383, align 1
  %396 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %365, ptr %396, align 8
  %397 = getelementptr i8, ptr %396, i64 8
  store ptr %397, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %393
398:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 79, i32 154, ptr null, i32 2, ptr addrspace(1) %389, ptr addrspace(1) %1) #4
  %399 = getelementptr i8, ptr addrspace(1) %389, i64 4
  %400 = load i8, ptr addrspace(1) %399, align 1
  %401 = and i8 %400, 1
  %402 = icmp eq i8 %401, 0
  br i1 %402, label %403, label %404, !prof !0
403:
  br label %408
404:
  %405 = add i8 %400, -1
  store i8 %405, ptr addrspace(1) %399, align 1
  %406 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %389, ptr %406, align 8
  %407 = getelementptr i8, ptr %406, i64 8
  store ptr %407, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %403
408:
  %409 = load i32, ptr addrspace(1) %365, align 4
  %410 = icmp eq i32 %409, 50
  br i1 %410, label %413, label %411, !prof !0
411:
  %412 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #18 [ "deopt"(i64 -2445736072638889916, i64 -2445736072638889910, i64 -2445736072638889908, i64 -2445736064048955312, ptr addrspace(1) %365, ptr addrspace(1) %1) ]
  ret ptr addrspace(1) %412
413:
  %414 = getelementptr i8, ptr addrspace(1) %365, i64 24
  store ptr addrspace(1) %1, ptr addrspace(1) %414, align 8
  %415 = getelementptr i8, ptr addrspace(1) %365, i64 4
  %416 = load i8, ptr addrspace(1) %415, align 1
  %417 = and i8 %416, 1
  %418 = icmp eq i8 %417, 0
  br i1 %418, label %419, label %420, !prof !0
419:
  br label %424
420:
  %421 = add i8 %416, -1
  store i8 %421, ptr addrspace(1) %415, align 1
  %422 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %365, ptr %422, align 8
  %423 = getelementptr i8, ptr %422, i64 8
  store ptr %423, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %419
424:
  ret ptr addrspace(1) null
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare void @collect() #0
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "stackmap-runtime" }
attributes #1 = { "statepoint-id"="48" }
attributes #2 = { "statepoint-id"="51" }
attributes #3 = { "statepoint-id"="54" }
attributes #4 = { "gc-leaf-function" }
attributes #5 = { "statepoint-id"="55" }
attributes #6 = { "statepoint-id"="57" }
attributes #7 = { "statepoint-id"="58" }
attributes #8 = { "statepoint-id"="60" }
attributes #9 = { "statepoint-id"="63" }
attributes #10 = { "statepoint-id"="65" }
attributes #11 = { "statepoint-id"="66" }
attributes #12 = { "statepoint-id"="67" }
attributes #13 = { "statepoint-id"="70" }
attributes #14 = { "statepoint-id"="72" }
attributes #15 = { "statepoint-id"="73" }
attributes #16 = { "statepoint-id"="75" }
attributes #17 = { "statepoint-id"="78" }
attributes #18 = { "statepoint-id"="80" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 3, i32 321}
!2 = !{!"branch_weights", i32 367, i32 403}
!3 = !{!"branch_weights", i32 172, i32 739}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.handle.10(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = ptrtoint ptr addrspace(1) %2 to i64
  %5 = add i64 %4, -8
  %6 = icmp ult i64 %5, 281474976710648
  br i1 %6, label %9, label %7, !prof !0
7:
  %8 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955311, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %8
9:
  %10 = load i32, ptr addrspace(1) %2, align 4
  %11 = icmp eq i32 %10, 81
  br i1 %11, label %12, label %7, !prof !0
12:
  %13 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %14 = load ptr addrspace(1), ptr addrspace(1) %13, align 8
  %15 = ptrtoint ptr addrspace(1) %14 to i64
  %16 = icmp uge i64 %15, 562949953421312
  br i1 %16, label %17, label %7, !prof !0
17:
  %18 = ptrtoint ptr addrspace(1) %14 to i64
  %19 = add i64 %18, -562949953421312
  %20 = bitcast i64 %19 to double
  %21 = fadd double %20, 1.000000e+00
  %22 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %23 = bitcast double %21 to i64
  %24 = add i64 %23, 562949953421312
  %25 = inttoptr i64 %24 to ptr addrspace(1)
  store ptr addrspace(1) %25, ptr addrspace(1) %22, align 8
  %26 = load i32, ptr addrspace(1) %1, align 4
  %27 = icmp eq i32 %26, 64
  br i1 %27, label %30, label %28, !prof !0
28:
  %29 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736064048955310, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %29
30:
  %31 = getelementptr i8, ptr addrspace(1) %1, i64 24
  %32 = load ptr addrspace(1), ptr addrspace(1) %31, align 8
  %33 = ptrtoint ptr addrspace(1) %32 to i64
  %34 = add i64 %33, -8
  %35 = icmp ult i64 %34, 281474976710648
  br i1 %35, label %36, label %28, !prof !0
36:
  %37 = load i32, ptr addrspace(1) %32, align 4
  %38 = icmp eq i32 %37, 64
  %39 = icmp eq i32 %37, 71
  %40 = or i1 %38, %39
  %41 = icmp eq i32 %37, 57
  %42 = or i1 %40, %41
  br i1 %42, label %43, label %28, !prof !0
43:
  %44 = load i32, ptr addrspace(1) %32, align 4
  %45 = icmp eq i32 %44, 78
  %46 = icmp eq i32 %44, 64
  %47 = or i1 %45, %46
  %48 = icmp eq i32 %44, 71
  %49 = or i1 %47, %48
  %50 = icmp eq i32 %44, 57
  %51 = or i1 %49, %50
  br i1 %51, label %52, label %28, !prof !0
52:
  %53 = getelementptr i8, ptr addrspace(1) %32, i64 32
  %54 = load ptr addrspace(1), ptr addrspace(1) %53, align 8
  %55 = ptrtoint ptr addrspace(1) %54 to i64
  %56 = add i64 %55, -8
  %57 = icmp ult i64 %56, 281474976710648
  br i1 %57, label %58, label %28, !prof !0
58:
  %59 = load i32, ptr addrspace(1) %54, align 4
  %60 = icmp eq i32 %59, 50
  br i1 %60, label %61, label %28, !prof !0
61:
  %62 = getelementptr i8, ptr addrspace(1) %2, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %62, align 8
  %63 = getelementptr i8, ptr addrspace(1) %54, i64 16
  %64 = load ptr addrspace(1), ptr addrspace(1) %63, align 8
  %65 = icmp eq ptr addrspace(1) %64, null
  br i1 %65, label %66, label %72, !prof !1
66:
  %67 = getelementptr i8, ptr addrspace(1) %54, i64 16
  store ptr addrspace(1) %2, ptr addrspace(1) %67, align 8
  %68 = getelementptr i8, ptr addrspace(1) %54, i64 4
  %69 = load i8, ptr addrspace(1) %68, align 1
  %70 = and i8 %69, 1
  %71 = icmp eq i8 %70, 0
  br i1 %71, label %78, label %79, !prof !0
72:
  %73 = getelementptr i8, ptr addrspace(1) %54, i64 24
  %74 = load ptr addrspace(1), ptr addrspace(1) %73, align 8
  %75 = ptrtoint ptr addrspace(1) %74 to i64
  %76 = add i64 %75, -8
  %77 = icmp ult i64 %76, 281474976710648
  br i1 %77, label %85, label %83, !prof !0
78:
  br label %95
79:
  %80 = add i8 %69, -1
  store i8 %80, ptr addrspace(1) %68, align 1
  %81 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %54, ptr %81, align 8
  %82 = getelementptr i8, ptr %81, i64 8
  store ptr %82, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %78
83:
  %84 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736072638889901, i64 -2445736068343922604, ptr addrspace(1) %32, i64 -2445736059753988011, ptr addrspace(1) %54, ptr addrspace(1) %2, i1 %65) ]
  ret ptr addrspace(1) %84
85:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 86, i32 154, ptr null, i32 2, ptr addrspace(1) %74, ptr addrspace(1) %2) #3
  %86 = getelementptr i8, ptr addrspace(1) %74, i64 4
  %87 = load i8, ptr addrspace(1) %86, align 1
  %88 = and i8 %87, 1
  %89 = icmp eq i8 %88, 0
  br i1 %89, label %90, label %91, !prof !0
90:
  br label %95
91:
  %92 = add i8 %87, -1
  store i8 %92, ptr addrspace(1) %86, align 1
  %93 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %74, ptr %93, align 8
  %94 = getelementptr i8, ptr %93, i64 8
  store ptr %94, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %90
95:
  %96 = load i32, ptr addrspace(1) %54, align 4
  %97 = icmp eq i32 %96, 50
  br i1 %97, label %100, label %98, !prof !0
98:
  %99 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #4 [ "deopt"(i64 -2445736072638889901, i64 -2445736068343922604, ptr addrspace(1) %32, i64 -2445736064048955305, ptr addrspace(1) %54, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %99
100:
  %101 = getelementptr i8, ptr addrspace(1) %54, i64 24
  store ptr addrspace(1) %2, ptr addrspace(1) %101, align 8
  %102 = getelementptr i8, ptr addrspace(1) %54, i64 4
  %103 = load i8, ptr addrspace(1) %102, align 1
  %104 = and i8 %103, 1
  %105 = icmp eq i8 %104, 0
  br i1 %105, label %106, label %115, !prof !0
106:
  %107 = load i32, ptr addrspace(1) %32, align 4
  %108 = icmp eq i32 %107, 78
  %109 = icmp eq i32 %107, 64
  %110 = or i1 %108, %109
  %111 = icmp eq i32 %107, 71
  %112 = or i1 %110, %111
  %113 = icmp eq i32 %107, 57
  %114 = or i1 %112, %113
  br i1 %114, label %121, label %119, !prof !0
115:
  %116 = add i8 %103, -1
  store i8 %116, ptr addrspace(1) %102, align 1
  %117 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %54, ptr %117, align 8
  %118 = getelementptr i8, ptr %117, i64 8
  store ptr %118, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %106
119:
  %120 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736072638889901, i64 -2445736068343922600, ptr addrspace(1) %32) ]
  ret ptr addrspace(1) %120
121:
  %122 = load i32, ptr addrspace(1) %32, align 4
  %123 = icmp eq i32 %122, 78
  %124 = icmp eq i32 %122, 64
  %125 = or i1 %123, %124
  %126 = icmp eq i32 %122, 71
  %127 = or i1 %125, %126
  %128 = icmp eq i32 %122, 57
  %129 = or i1 %127, %128
  br i1 %129, label %130, label %119, !prof !0
130:
  %131 = getelementptr i8, ptr addrspace(1) %32, i64 40
  %132 = load ptr addrspace(1), ptr addrspace(1) %131, align 8
  %133 = ptrtoint ptr addrspace(1) %132 to i64
  %134 = icmp ugt i64 %133, 1
  br i1 %134, label %135, label %136, !prof !2
135:
  br label %218
136:
  %137 = load i32, ptr addrspace(1) %32, align 4
  %138 = icmp eq i32 %137, 78
  %139 = icmp eq i32 %137, 64
  %140 = or i1 %138, %139
  %141 = icmp eq i32 %137, 71
  %142 = or i1 %140, %141
  %143 = icmp eq i32 %137, 57
  %144 = or i1 %142, %143
  br i1 %144, label %145, label %119, !prof !0
145:
  %146 = getelementptr i8, ptr addrspace(1) %32, i64 40
  store ptr addrspace(1) inttoptr (i64 2 to ptr addrspace(1)), ptr addrspace(1) %146, align 8
  %147 = load i32, ptr addrspace(1) %32, align 4
  %148 = icmp eq i32 %147, 78
  %149 = icmp eq i32 %147, 64
  %150 = or i1 %148, %149
  %151 = icmp eq i32 %147, 71
  %152 = or i1 %150, %151
  %153 = icmp eq i32 %147, 57
  %154 = or i1 %152, %153
  br i1 %154, label %157, label %155, !prof !0
155:
  %156 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736072638889901, i64 -2445736072638889895, i64 -2445736068343922598, ptr addrspace(1) %32) ]
  ret ptr addrspace(1) %156
157:
  %158 = getelementptr i8, ptr addrspace(1) %32, i64 16
  %159 = load ptr addrspace(1), ptr addrspace(1) %158, align 8
  %160 = ptrtoint ptr addrspace(1) %159 to i64
  %161 = add i64 %160, -8
  %162 = icmp ult i64 %161, 281474976710648
  br i1 %162, label %163, label %155, !prof !0
163:
  %164 = load i32, ptr addrspace(1) %159, align 4
  %165 = icmp eq i32 %164, 50
  br i1 %165, label %166, label %155, !prof !0
166:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 92, i32 154, ptr null, i32 2, ptr addrspace(1) %32, ptr addrspace(1) null) #3
  %167 = load i32, ptr addrspace(1) %159, align 4
  %168 = icmp eq i32 %167, 50
  br i1 %168, label %171, label %169, !prof !0
169:
  %170 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #7 [ "deopt"(i64 -2445736072638889901, i64 -2445736072638889895, i64 -2445736072638889893, i64 -2445736064048955299, ptr addrspace(1) %159, ptr addrspace(1) %32) ]
  ret ptr addrspace(1) %170
171:
  %172 = getelementptr i8, ptr addrspace(1) %159, i64 16
  %173 = load ptr addrspace(1), ptr addrspace(1) %172, align 8
  %174 = icmp eq ptr addrspace(1) %173, null
  br i1 %174, label %175, label %181, !prof !1
175:
  %176 = getelementptr i8, ptr addrspace(1) %159, i64 16
  store ptr addrspace(1) %32, ptr addrspace(1) %176, align 8
  %177 = getelementptr i8, ptr addrspace(1) %159, i64 4
  %178 = load i8, ptr addrspace(1) %177, align 1
  %179 = and i8 %178, 1
  %180 = icmp eq i8 %179, 0
  br i1 %180, label %187, label %188, !prof !0
181:
  %182 = getelementptr i8, ptr addrspace(1) %159, i64 24
  %183 = load ptr addrspace(1), ptr addrspace(1) %182, align 8
  %184 = ptrtoint ptr addrspace(1) %183 to i64
  %185 = add i64 %184, -8
  %186 = icmp ult i64 %185, 281474976710648
  br i1 %186, label %192, label %169, !prof !0
187:
  br label %202
188:
  %189 = add i8 %178, -1
  store i8 %189, ptr addrspace(1) %177, align 1
  %190 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %159, ptr %190, align 8
  %191 = getelementptr i8, ptr %190, i64 8
  store ptr %191, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %187
192:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 94, i32 154, ptr null, i32 2, ptr addrspace(1) %183, ptr addrspace(1) %32) #3
  %193 = getelementptr i8, ptr addrspace(1) %183, i64 4
  %194 = load i8, ptr addrspace(1) %193, align 1
  %195 = and i8 %194, 1
  %196 = icmp eq i8 %195, 0
  br i1 %196, label %197, label %198, !prof !0
197:
  br label %202
198:
  %199 = add i8 %194, -1
  store i8 %199, ptr addrspace(1) %193, align 1
  %200 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %183, ptr %200, align 8
  %201 = getelementptr i8, ptr %200, i64 8
  store ptr %201, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %197
202:
  %203 = load i32, ptr addrspace(1) %159, align 4
  %204 = icmp eq i32 %203, 50
  br i1 %204, label %207, label %205, !prof !0
205:
  %206 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #8 [ "deopt"(i64 -2445736072638889901, i64 -2445736072638889895, i64 -2445736072638889893, i64 -2445736064048955297, ptr addrspace(1) %159, ptr addrspace(1) %32) ]
  ret ptr addrspace(1) %206
207:
  %208 = getelementptr i8, ptr addrspace(1) %159, i64 24
  store ptr addrspace(1) %32, ptr addrspace(1) %208, align 8
  %209 = getelementptr i8, ptr addrspace(1) %159, i64 4
  %210 = load i8, ptr addrspace(1) %209, align 1
  %211 = and i8 %210, 1
  %212 = icmp eq i8 %211, 0
  br i1 %212, label %213, label %214, !prof !0
213:
  br label %218
214:
  %215 = add i8 %210, -1
  store i8 %215, ptr addrspace(1) %209, align 1
  %216 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %159, ptr %216, align 8
  %217 = getelementptr i8, ptr %216, i64 8
  store ptr %217, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %213
218:
  ret ptr addrspace(1) null
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "statepoint-id"="81" }
attributes #1 = { "statepoint-id"="82" }
attributes #2 = { "statepoint-id"="85" }
attributes #3 = { "gc-leaf-function" }
attributes #4 = { "statepoint-id"="87" }
attributes #5 = { "statepoint-id"="88" }
attributes #6 = { "statepoint-id"="90" }
attributes #7 = { "statepoint-id"="93" }
attributes #8 = { "statepoint-id"="95" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 367, i32 403}
!2 = !{!"branch_weights", i32 172, i32 739}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.handle.11(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = load i32, ptr addrspace(1) %1, align 4
  %5 = icmp eq i32 %4, 71
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #1 [ "deopt"(i64 -2445736064048955296, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %7
8:
  %9 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %10 = load ptr addrspace(1), ptr addrspace(1) %9, align 8
  %11 = ptrtoint ptr addrspace(1) %10 to i64
  %12 = icmp uge i64 %11, 562949953421312
  br i1 %12, label %13, label %6, !prof !0
13:
  %14 = ptrtoint ptr addrspace(1) %10 to i64
  %15 = add i64 %14, -562949953421312
  %16 = bitcast i64 %15 to double
  %17 = fcmp oeq double %16, 0.000000e+00
  br i1 %17, label %18, label %22, !prof !1
18:
  %19 = ptrtoint ptr addrspace(1) %2 to i64
  %20 = add i64 %19, -8
  %21 = icmp ult i64 %20, 281474976710648
  br i1 %21, label %29, label %6, !prof !0
22:
  %23 = getelementptr i8, ptr addrspace(1) %1, i64 24
  %24 = load ptr addrspace(1), ptr addrspace(1) %23, align 8
  %25 = load ptr addrspace(1), ptr inttoptr (i64 140382214055824 to ptr), align 8
  %26 = ptrtoint ptr addrspace(1) %2 to i64
  %27 = add i64 %26, -8
  %28 = icmp ult i64 %27, 281474976710648
  br i1 %28, label %45, label %6, !prof !0
29:
  %30 = load i32, ptr addrspace(1) %2, align 4
  %31 = icmp eq i32 %30, 81
  br i1 %31, label %32, label %6, !prof !0
32:
  %33 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %34 = load ptr addrspace(1), ptr addrspace(1) %33, align 8
  %35 = getelementptr i8, ptr addrspace(1) %1, i64 48
  store ptr addrspace(1) %34, ptr addrspace(1) %35, align 8
  %36 = getelementptr i8, ptr addrspace(1) %1, i64 4
  %37 = load i8, ptr addrspace(1) %36, align 1
  %38 = and i8 %37, 1
  %39 = icmp eq i8 %38, 0
  br i1 %39, label %40, label %41, !prof !0
40:
  br label %264
41:
  %42 = add i8 %37, -1
  store i8 %42, ptr addrspace(1) %36, align 1
  %43 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %1, ptr %43, align 8
  %44 = getelementptr i8, ptr %43, i64 8
  store ptr %44, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %40
45:
  %46 = load i32, ptr addrspace(1) %2, align 4
  %47 = icmp eq i32 %46, 81
  br i1 %47, label %48, label %6, !prof !0
48:
  %49 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %50 = load ptr addrspace(1), ptr addrspace(1) %49, align 8
  %51 = ptrtoint ptr addrspace(1) %50 to i64
  %52 = icmp uge i64 %51, 562949953421312
  br i1 %52, label %53, label %6, !prof !0
53:
  %54 = ptrtoint ptr addrspace(1) %10 to i64
  %55 = add i64 %54, -562949953421312
  %56 = bitcast i64 %55 to double
  %57 = ptrtoint ptr addrspace(1) %50 to i64
  %58 = add i64 %57, -562949953421312
  %59 = bitcast i64 %58 to double
  %60 = fadd double %56, %59
  %61 = ptrtoint ptr addrspace(1) %24 to i64
  %62 = add i64 %61, -8
  %63 = icmp ult i64 %62, 281474976710648
  br i1 %63, label %64, label %6, !prof !0
64:
  %65 = load i32, ptr addrspace(1) %24, align 4
  %66 = icmp eq i32 %65, 64
  br i1 %66, label %67, label %6, !prof !0
67:
  %68 = getelementptr i8, ptr addrspace(1) %24, i64 32
  %69 = load ptr addrspace(1), ptr addrspace(1) %68, align 8
  %70 = ptrtoint ptr addrspace(1) %69 to i64
  %71 = add i64 %70, -8
  %72 = icmp ult i64 %71, 281474976710648
  br i1 %72, label %73, label %6, !prof !0
73:
  %74 = load i32, ptr addrspace(1) %69, align 4
  %75 = icmp eq i32 %74, 50
  br i1 %75, label %76, label %6, !prof !0
76:
  %77 = getelementptr i8, ptr addrspace(1) %69, i64 16
  %78 = load ptr addrspace(1), ptr addrspace(1) %77, align 8
  %79 = icmp eq ptr addrspace(1) %78, null
  br i1 %79, label %80, label %84, !prof !2
80:
  %81 = load ptr, ptr inttoptr (i64 140382214048648 to ptr), align 8
  %82 = load ptr, ptr inttoptr (i64 140382214048664 to ptr), align 8
  %83 = icmp ule ptr %81, %82
  br i1 %83, label %90, label %104, !prof !0
84:
  %85 = getelementptr i8, ptr addrspace(1) %69, i64 24
  %86 = load ptr addrspace(1), ptr addrspace(1) %85, align 8
  %87 = ptrtoint ptr addrspace(1) %86 to i64
  %88 = add i64 %87, -8
  %89 = icmp ult i64 %88, 281474976710648
  br i1 %89, label %110, label %6, !prof !0
90:
  %91 = load volatile ptr addrspace(1), ptr inttoptr (i64 140382214048648 to ptr), align 8
  %92 = getelementptr i8, ptr addrspace(1) %91, i64 32
  store ptr addrspace(1) %92, ptr inttoptr (i64 140382214048648 to ptr), align 8
  store i64 25769803857, ptr addrspace(1) %91, align 4
  %93 = getelementptr i8, ptr addrspace(1) %91, i64 8
  store ptr addrspace(1) null, ptr addrspace(1) %93, align 8
  %94 = getelementptr i8, ptr addrspace(1) %91, i64 16
  %95 = bitcast double %60 to i64
  %96 = add i64 %95, 562949953421312
  %97 = inttoptr i64 %96 to ptr addrspace(1)
  store ptr addrspace(1) %97, ptr addrspace(1) %94, align 8
  %98 = getelementptr i8, ptr addrspace(1) %91, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %98, align 8
  %99 = getelementptr i8, ptr addrspace(1) %69, i64 16
  store ptr addrspace(1) %91, ptr addrspace(1) %99, align 8
  %100 = getelementptr i8, ptr addrspace(1) %69, i64 4
  %101 = load i8, ptr addrspace(1) %100, align 1
  %102 = and i8 %101, 1
  %103 = icmp eq i8 %102, 0
  br i1 %103, label %105, label %106, !prof !0
104:
  call void @collect() #2
  br label %90
105:
  br label %133
106:
  %107 = add i8 %101, -1
  store i8 %107, ptr addrspace(1) %100, align 1
  %108 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %69, ptr %108, align 8
  %109 = getelementptr i8, ptr %108, i64 8
  store ptr %109, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %105
110:
  %111 = load ptr, ptr inttoptr (i64 140382214048648 to ptr), align 8
  %112 = load ptr, ptr inttoptr (i64 140382214048664 to ptr), align 8
  %113 = icmp ule ptr %111, %112
  br i1 %113, label %114, label %127, !prof !0
114:
  %115 = load volatile ptr addrspace(1), ptr inttoptr (i64 140382214048648 to ptr), align 8
  %116 = getelementptr i8, ptr addrspace(1) %115, i64 32
  store ptr addrspace(1) %116, ptr inttoptr (i64 140382214048648 to ptr), align 8
  store i64 25769803857, ptr addrspace(1) %115, align 4
  %117 = getelementptr i8, ptr addrspace(1) %115, i64 8
  store ptr addrspace(1) null, ptr addrspace(1) %117, align 8
  %118 = getelementptr i8, ptr addrspace(1) %115, i64 16
  %119 = bitcast double %60 to i64
  %120 = add i64 %119, 562949953421312
  %121 = inttoptr i64 %120 to ptr addrspace(1)
  store ptr addrspace(1) %121, ptr addrspace(1) %118, align 8
  %122 = getelementptr i8, ptr addrspace(1) %115, i64 24
  store ptr addrspace(1) null, ptr addrspace(1) %122, align 8
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 102, i32 154, ptr null, i32 2, ptr addrspace(1) %86, ptr addrspace(1) %115) #3
  %123 = getelementptr i8, ptr addrspace(1) %86, i64 4
  %124 = load i8, ptr addrspace(1) %123, align 1
  %125 = and i8 %124, 1
  %126 = icmp eq i8 %125, 0
  br i1 %126, label %128, label %129, !prof !0
127:
  call void @collect() #4
  br label %114
128:
  br label %133
129:
  %130 = add i8 %124, -1
  store i8 %130, ptr addrspace(1) %123, align 1
  %131 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %86, ptr %131, align 8
  %132 = getelementptr i8, ptr %131, i64 8
  store ptr %132, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %128
133:
  %134 = phi ptr addrspace(1) [ %91, %105 ], [ %115, %128 ]
  %135 = load i32, ptr addrspace(1) %69, align 4
  %136 = icmp eq i32 %135, 50
  br i1 %136, label %139, label %137, !prof !0
137:
  %138 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736068343922590, ptr addrspace(1) %1, i64 -2445736068343922589, ptr addrspace(1) %24, i64 -2445736064048955289, ptr addrspace(1) %69, ptr addrspace(1) %134) ]
  ret ptr addrspace(1) %138
139:
  %140 = getelementptr i8, ptr addrspace(1) %69, i64 24
  store ptr addrspace(1) %134, ptr addrspace(1) %140, align 8
  %141 = getelementptr i8, ptr addrspace(1) %69, i64 4
  %142 = load i8, ptr addrspace(1) %141, align 1
  %143 = and i8 %142, 1
  %144 = icmp eq i8 %143, 0
  br i1 %144, label %145, label %154, !prof !0
145:
  %146 = load i32, ptr addrspace(1) %24, align 4
  %147 = icmp eq i32 %146, 78
  %148 = icmp eq i32 %146, 64
  %149 = or i1 %147, %148
  %150 = icmp eq i32 %146, 71
  %151 = or i1 %149, %150
  %152 = icmp eq i32 %146, 57
  %153 = or i1 %151, %152
  br i1 %153, label %160, label %158, !prof !0
154:
  %155 = add i8 %142, -1
  store i8 %155, ptr addrspace(1) %141, align 1
  %156 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %69, ptr %156, align 8
  %157 = getelementptr i8, ptr %156, i64 8
  store ptr %157, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %145
158:
  %159 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736068343922590, ptr addrspace(1) %1, i64 -2445736068343922584, ptr addrspace(1) %24) ]
  ret ptr addrspace(1) %159
160:
  %161 = load i32, ptr addrspace(1) %24, align 4
  %162 = icmp eq i32 %161, 78
  %163 = icmp eq i32 %161, 64
  %164 = or i1 %162, %163
  %165 = icmp eq i32 %161, 71
  %166 = or i1 %164, %165
  %167 = icmp eq i32 %161, 57
  %168 = or i1 %166, %167
  br i1 %168, label %169, label %158, !prof !0
169:
  %170 = getelementptr i8, ptr addrspace(1) %24, i64 40
  %171 = load ptr addrspace(1), ptr addrspace(1) %170, align 8
  %172 = ptrtoint ptr addrspace(1) %171 to i64
  %173 = icmp ugt i64 %172, 1
  br i1 %173, label %174, label %175, !prof !3
174:
  br label %257
175:
  %176 = load i32, ptr addrspace(1) %24, align 4
  %177 = icmp eq i32 %176, 78
  %178 = icmp eq i32 %176, 64
  %179 = or i1 %177, %178
  %180 = icmp eq i32 %176, 71
  %181 = or i1 %179, %180
  %182 = icmp eq i32 %176, 57
  %183 = or i1 %181, %182
  br i1 %183, label %184, label %158, !prof !0
184:
  %185 = getelementptr i8, ptr addrspace(1) %24, i64 40
  store ptr addrspace(1) inttoptr (i64 2 to ptr addrspace(1)), ptr addrspace(1) %185, align 8
  %186 = load i32, ptr addrspace(1) %24, align 4
  %187 = icmp eq i32 %186, 78
  %188 = icmp eq i32 %186, 64
  %189 = or i1 %187, %188
  %190 = icmp eq i32 %186, 71
  %191 = or i1 %189, %190
  %192 = icmp eq i32 %186, 57
  %193 = or i1 %191, %192
  br i1 %193, label %196, label %194, !prof !0
194:
  %195 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #7 [ "deopt"(i64 -2445736068343922590, ptr addrspace(1) %1, i64 -2445736072638889879, i64 -2445736068343922582, ptr addrspace(1) %24) ]
  ret ptr addrspace(1) %195
196:
  %197 = getelementptr i8, ptr addrspace(1) %24, i64 16
  %198 = load ptr addrspace(1), ptr addrspace(1) %197, align 8
  %199 = ptrtoint ptr addrspace(1) %198 to i64
  %200 = add i64 %199, -8
  %201 = icmp ult i64 %200, 281474976710648
  br i1 %201, label %202, label %194, !prof !0
202:
  %203 = load i32, ptr addrspace(1) %198, align 4
  %204 = icmp eq i32 %203, 50
  br i1 %204, label %205, label %194, !prof !0
205:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 108, i32 154, ptr null, i32 2, ptr addrspace(1) %24, ptr addrspace(1) null) #3
  %206 = load i32, ptr addrspace(1) %198, align 4
  %207 = icmp eq i32 %206, 50
  br i1 %207, label %210, label %208, !prof !0
208:
  %209 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #8 [ "deopt"(i64 -2445736068343922590, ptr addrspace(1) %1, i64 -2445736072638889879, i64 -2445736072638889877, i64 -2445736064048955283, ptr addrspace(1) %198, ptr addrspace(1) %24) ]
  ret ptr addrspace(1) %209
210:
  %211 = getelementptr i8, ptr addrspace(1) %198, i64 16
  %212 = load ptr addrspace(1), ptr addrspace(1) %211, align 8
  %213 = icmp eq ptr addrspace(1) %212, null
  br i1 %213, label %214, label %220, !prof !2
214:
  %215 = getelementptr i8, ptr addrspace(1) %198, i64 16
  store ptr addrspace(1) %24, ptr addrspace(1) %215, align 8
  %216 = getelementptr i8, ptr addrspace(1) %198, i64 4
  %217 = load i8, ptr addrspace(1) %216, align 1
  %218 = and i8 %217, 1
  %219 = icmp eq i8 %218, 0
  br i1 %219, label %226, label %227, !prof !0
220:
  %221 = getelementptr i8, ptr addrspace(1) %198, i64 24
  %222 = load ptr addrspace(1), ptr addrspace(1) %221, align 8
  %223 = ptrtoint ptr addrspace(1) %222 to i64
  %224 = add i64 %223, -8
  %225 = icmp ult i64 %224, 281474976710648
  br i1 %225, label %231, label %208, !prof !0
226:
  br label %241
227:
  %228 = add i8 %217, -1
  store i8 %228, ptr addrspace(1) %216, align 1
  %229 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %198, ptr %229, align 8
  %230 = getelementptr i8, ptr %229, i64 8
  store ptr %230, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %226
231:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 110, i32 154, ptr null, i32 2, ptr addrspace(1) %222, ptr addrspace(1) %24) #3
  %232 = getelementptr i8, ptr addrspace(1) %222, i64 4
  %233 = load i8, ptr addrspace(1) %232, align 1
  %234 = and i8 %233, 1
  %235 = icmp eq i8 %234, 0
  br i1 %235, label %236, label %237, !prof !0
236:
  br label %241
237:
  %238 = add i8 %233, -1
  store i8 %238, ptr addrspace(1) %232, align 1
  %239 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %222, ptr %239, align 8
  %240 = getelementptr i8, ptr %239, i64 8
  store ptr %240, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %236
241:
  %242 = load i32, ptr addrspace(1) %198, align 4
  %243 = icmp eq i32 %242, 50
  br i1 %243, label %246, label %244, !prof !0
244:
  %245 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #9 [ "deopt"(i64 -2445736068343922590, ptr addrspace(1) %1, i64 -2445736072638889879, i64 -2445736072638889877, i64 -2445736064048955281, ptr addrspace(1) %198, ptr addrspace(1) %24) ]
  ret ptr addrspace(1) %245
246:
  %247 = getelementptr i8, ptr addrspace(1) %198, i64 24
  store ptr addrspace(1) %24, ptr addrspace(1) %247, align 8
  %248 = getelementptr i8, ptr addrspace(1) %198, i64 4
  %249 = load i8, ptr addrspace(1) %248, align 1
  %250 = and i8 %249, 1
  %251 = icmp eq i8 %250, 0
  br i1 %251, label %252, label %253, !prof !0
252:
  br label %257
253:
  %254 = add i8 %249, -1
  store i8 %254, ptr addrspace(1) %248, align 1
  %255 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %198, ptr %255, align 8
  %256 = getelementptr i8, ptr %255, i64 8
  store ptr %256, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %252
257:
  %258 = load i32, ptr addrspace(1) %1, align 4
  %259 = icmp eq i32 %258, 71
  br i1 %259, label %262, label %260, !prof !0
260:
  %261 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #10 [ "deopt"(i64 -2445736064048955280, ptr addrspace(1) %1, i64 562949953421312) ]
  ret ptr addrspace(1) %261
262:
  %263 = getelementptr i8, ptr addrspace(1) %1, i64 48
  store ptr addrspace(1) inttoptr (i64 562949953421312 to ptr addrspace(1)), ptr addrspace(1) %263, align 8
  br label %264
264:
  ret ptr addrspace(1) null
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare void @collect() #0
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { "stackmap-runtime" }
attributes #1 = { "statepoint-id"="96" }
attributes #2 = { "statepoint-id"="100" }
attributes #3 = { "gc-leaf-function" }
attributes #4 = { "statepoint-id"="101" }
attributes #5 = { "statepoint-id"="103" }
attributes #6 = { "statepoint-id"="104" }
attributes #7 = { "statepoint-id"="106" }
attributes #8 = { "statepoint-id"="109" }
attributes #9 = { "statepoint-id"="111" }
attributes #10 = { "statepoint-id"="112" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 279, i32 278}
!2 = !{!"branch_weights", i32 367, i32 403}
!3 = !{!"branch_weights", i32 172, i32 739}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.handle.12(ptr addrspace(1) %0, ptr addrspace(1) %1, ptr addrspace(1) %2) gc "statepoint-example" {
  %4 = load i32, ptr addrspace(1) %1, align 4
  %5 = icmp eq i32 %4, 57
  br i1 %5, label %8, label %6, !prof !0
6:
  %7 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #0 [ "deopt"(i64 -2445736064048955279, ptr addrspace(1) %1, ptr addrspace(1) %2) ]
  ret ptr addrspace(1) %7
8:
  %9 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %10 = load ptr addrspace(1), ptr addrspace(1) %9, align 8
  %11 = ptrtoint ptr addrspace(1) %2 to i64
  %12 = add i64 %11, -8
  %13 = icmp ult i64 %12, 281474976710648
  br i1 %13, label %14, label %6, !prof !0
14:
  %15 = load i32, ptr addrspace(1) %2, align 4
  %16 = icmp eq i32 %15, 81
  br i1 %16, label %17, label %6, !prof !0
17:
  %18 = getelementptr i8, ptr addrspace(1) %2, i64 16
  %19 = load ptr addrspace(1), ptr addrspace(1) %18, align 8
  %20 = ptrtoint ptr addrspace(1) %10 to i64
  %21 = icmp uge i64 %20, 562949953421312
  br i1 %21, label %22, label %6, !prof !0
22:
  %23 = ptrtoint ptr addrspace(1) %19 to i64
  %24 = icmp uge i64 %23, 562949953421312
  br i1 %24, label %25, label %6, !prof !0
25:
  %26 = ptrtoint ptr addrspace(1) %10 to i64
  %27 = add i64 %26, -562949953421312
  %28 = bitcast i64 %27 to double
  %29 = ptrtoint ptr addrspace(1) %19 to i64
  %30 = add i64 %29, -562949953421312
  %31 = bitcast i64 %30 to double
  %32 = fadd double %28, %31
  %33 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %34 = bitcast double %32 to i64
  %35 = add i64 %34, 562949953421312
  %36 = inttoptr i64 %35 to ptr addrspace(1)
  store ptr addrspace(1) %36, ptr addrspace(1) %33, align 8
  %37 = fcmp olt double %32, 9.999830e+05
  %38 = xor i1 %37, true
  br i1 %38, label %39, label %45, !prof !1
39:
  %40 = fsub double %32, 9.999830e+05
  %41 = getelementptr i8, ptr addrspace(1) %1, i64 48
  %42 = bitcast double %40 to i64
  %43 = add i64 %42, 562949953421312
  %44 = inttoptr i64 %43 to ptr addrspace(1)
  store ptr addrspace(1) %44, ptr addrspace(1) %41, align 8
  br label %46
45:
  br label %46
46:
  ret ptr addrspace(1) null
}
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
attributes #0 = { "statepoint-id"="113" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 1, i32 667}
; ModuleID = 'lox'
define ptr addrspace(1) @lox.run.loop89(ptr %0) gc "statepoint-example" {
  %2 = getelementptr i8, ptr %0, i64 24
  %3 = load ptr addrspace(1), ptr %2, align 8
  %4 = getelementptr i8, ptr %0, i64 32
  %5 = load ptr addrspace(1), ptr %4, align 8
  %6 = getelementptr i8, ptr %0, i64 40
  %7 = load ptr addrspace(1), ptr %6, align 8
  call void @llvm.memset.p0.i64(ptr align 8 %0, i8 0, i64 136, i1 false)
  %8 = ptrtoint ptr addrspace(1) %7 to i64
  %9 = icmp uge i64 %8, 562949953421312
  br i1 %9, label %12, label %10, !prof !0
10:
  %11 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #2 [ "deopt"(i64 -2445736059753987981, ptr addrspace(1) %3, ptr addrspace(1) %5, ptr addrspace(1) %7) ]
  ret ptr addrspace(1) %11
12:
  %13 = ptrtoint ptr addrspace(1) %7 to i64
  %14 = add i64 %13, -562949953421312
  %15 = bitcast i64 %14 to double
  br label %16
16:
  %17 = phi double [ %15, %12 ], [ %247, %246 ]
  %18 = ptrtoint ptr addrspace(1) %3 to i64
  %19 = add i64 %18, -8
  %20 = icmp ult i64 %19, 281474976710648
  br i1 %20, label %23, label %21, !prof !0
21:
  %22 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #3 [ "deopt"(i64 -2445736055459020684, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, ptr addrspace(1) %3) ]
  ret ptr addrspace(1) %22
23:
  %24 = load i32, ptr addrspace(1) %3, align 4
  %25 = icmp eq i32 %24, 50
  br i1 %25, label %26, label %21, !prof !0
26:
  %27 = getelementptr i8, ptr addrspace(1) %3, i64 16
  %28 = load ptr addrspace(1), ptr addrspace(1) %27, align 8
  %29 = icmp eq ptr addrspace(1) %28, null
  %30 = xor i1 %29, true
  br i1 %30, label %31, label %35, !prof !1
31:
  %32 = ptrtoint ptr addrspace(1) %28 to i64
  %33 = add i64 %32, -8
  %34 = icmp ult i64 %33, 281474976710648
  br i1 %34, label %36, label %21, !prof !0
35:
  br label %248
36:
  %37 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 119, i32 104, ptr null, i32 1, ptr addrspace(1) %28) #4
  %38 = icmp eq ptr addrspace(1) %37, inttoptr (i64 3 to ptr addrspace(1))
  %39 = xor i1 %38, true
  br i1 %39, label %40, label %21, !prof !0
40:
  %41 = getelementptr i8, ptr addrspace(1) %3, i64 16
  store ptr addrspace(1) %37, ptr addrspace(1) %41, align 8
  %42 = getelementptr i8, ptr addrspace(1) %3, i64 4
  %43 = load i8, ptr addrspace(1) %42, align 1
  %44 = and i8 %43, 1
  %45 = icmp eq i8 %44, 0
  br i1 %45, label %46, label %55, !prof !0
46:
  %47 = load i32, ptr addrspace(1) %28, align 4
  %48 = icmp eq i32 %47, 78
  %49 = icmp eq i32 %47, 64
  %50 = or i1 %48, %49
  %51 = icmp eq i32 %47, 71
  %52 = or i1 %50, %51
  %53 = icmp eq i32 %47, 57
  %54 = or i1 %52, %53
  br i1 %54, label %61, label %59, !prof !0
55:
  %56 = add i8 %43, -1
  store i8 %56, ptr addrspace(1) %42, align 1
  %57 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %3, ptr %57, align 8
  %58 = getelementptr i8, ptr %57, i64 8
  store ptr %58, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %46
59:
  %60 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #5 [ "deopt"(i64 -2445736055459020680, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %60
61:
  %62 = load i32, ptr addrspace(1) %28, align 4
  %63 = icmp eq i32 %62, 78
  %64 = icmp eq i32 %62, 64
  %65 = or i1 %63, %64
  %66 = icmp eq i32 %62, 71
  %67 = or i1 %65, %66
  %68 = icmp eq i32 %62, 57
  %69 = or i1 %67, %68
  br i1 %69, label %70, label %59, !prof !0
70:
  %71 = getelementptr i8, ptr addrspace(1) %28, i64 40
  store ptr addrspace(1) inttoptr (i64 1 to ptr addrspace(1)), ptr addrspace(1) %71, align 8
  %72 = load i32, ptr addrspace(1) %28, align 4
  %73 = icmp eq i32 %72, 78
  %74 = icmp eq i32 %72, 64
  %75 = or i1 %73, %74
  %76 = icmp eq i32 %72, 71
  %77 = or i1 %75, %76
  %78 = icmp eq i32 %72, 57
  %79 = or i1 %77, %78
  br i1 %79, label %82, label %80, !prof !0
80:
  %81 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #6 [ "deopt"(i64 -2445736059753987975, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736064048955270, ptr addrspace(1) %28, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %81
82:
  %83 = getelementptr i8, ptr addrspace(1) %28, i64 32
  %84 = load ptr addrspace(1), ptr addrspace(1) %83, align 8
  %85 = ptrtoint ptr addrspace(1) %84 to i64
  %86 = add i64 %85, -8
  %87 = icmp ult i64 %86, 281474976710648
  br i1 %87, label %88, label %80, !prof !0
88:
  %89 = load i32, ptr addrspace(1) %84, align 4
  %90 = icmp eq i32 %89, 50
  br i1 %90, label %91, label %80, !prof !0
91:
  %92 = getelementptr i8, ptr addrspace(1) %84, i64 16
  %93 = load ptr addrspace(1), ptr addrspace(1) %92, align 8
  %94 = ptrtoint ptr addrspace(1) %93 to i64
  %95 = add i64 %94, -8
  %96 = icmp ult i64 %95, 281474976710648
  br i1 %96, label %97, label %80, !prof !0
97:
  %98 = call anyregcc ptr addrspace(1) (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.p1(i64 124, i32 104, ptr null, i32 1, ptr addrspace(1) %93) #4
  %99 = icmp eq ptr addrspace(1) %98, inttoptr (i64 3 to ptr addrspace(1))
  %100 = xor i1 %99, true
  br i1 %100, label %101, label %80, !prof !0
101:
  %102 = getelementptr i8, ptr addrspace(1) %84, i64 16
  store ptr addrspace(1) %98, ptr addrspace(1) %102, align 8
  %103 = getelementptr i8, ptr addrspace(1) %84, i64 4
  %104 = load i8, ptr addrspace(1) %103, align 1
  %105 = and i8 %104, 1
  %106 = icmp eq i8 %105, 0
  br i1 %106, label %107, label %117, !prof !0
107:
  %108 = call ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1) null, ptr addrspace(1) %28, ptr addrspace(1) %93) #7 [ "deopt"(i64 -2445736059753987975, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736068343922563, ptr addrspace(1) %28) ]
  %109 = load i32, ptr addrspace(1) %28, align 4
  %110 = icmp eq i32 %109, 78
  %111 = icmp eq i32 %109, 64
  %112 = or i1 %110, %111
  %113 = icmp eq i32 %109, 71
  %114 = or i1 %112, %113
  %115 = icmp eq i32 %109, 57
  %116 = or i1 %114, %115
  br i1 %116, label %123, label %121, !prof !0
117:
  %118 = add i8 %104, -1
  store i8 %118, ptr addrspace(1) %103, align 1
  %119 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %84, ptr %119, align 8
  %120 = getelementptr i8, ptr %119, i64 8
  store ptr %120, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %107
121:
  %122 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #8 [ "deopt"(i64 -2445736059753987975, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736068343922562, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %122
123:
  %124 = getelementptr i8, ptr addrspace(1) %28, i64 32
  %125 = load ptr addrspace(1), ptr addrspace(1) %124, align 8
  %126 = ptrtoint ptr addrspace(1) %125 to i64
  %127 = add i64 %126, -8
  %128 = icmp ult i64 %127, 281474976710648
  br i1 %128, label %129, label %121, !prof !0
129:
  %130 = load i32, ptr addrspace(1) %125, align 4
  %131 = icmp eq i32 %130, 50
  br i1 %131, label %132, label %121, !prof !0
132:
  %133 = getelementptr i8, ptr addrspace(1) %125, i64 16
  %134 = load ptr addrspace(1), ptr addrspace(1) %133, align 8
  %135 = icmp eq ptr addrspace(1) %134, null
  %136 = xor i1 %135, true
  br i1 %136, label %137, label %142, !prof !2
137:
  %138 = load i32, ptr addrspace(1) %28, align 4
  %139 = icmp eq i32 %138, 78
  %140 = icmp eq i32 %138, 57
  %141 = or i1 %139, %140
  br i1 %141, label %143, label %121, !prof !0
142:
  br label %241
143:
  %144 = load i32, ptr addrspace(1) %28, align 4
  %145 = icmp eq i32 %144, 78
  %146 = icmp eq i32 %144, 64
  %147 = or i1 %145, %146
  %148 = icmp eq i32 %144, 71
  %149 = or i1 %147, %148
  %150 = icmp eq i32 %144, 57
  %151 = or i1 %149, %150
  br i1 %151, label %152, label %121, !prof !0
152:
  %153 = getelementptr i8, ptr addrspace(1) %28, i64 40
  %154 = load ptr addrspace(1), ptr addrspace(1) %153, align 8
  %155 = ptrtoint ptr addrspace(1) %154 to i64
  %156 = icmp ugt i64 %155, 1
  br i1 %156, label %157, label %158, !prof !3
157:
  br label %240
158:
  %159 = load i32, ptr addrspace(1) %28, align 4
  %160 = icmp eq i32 %159, 78
  %161 = icmp eq i32 %159, 64
  %162 = or i1 %160, %161
  %163 = icmp eq i32 %159, 71
  %164 = or i1 %162, %163
  %165 = icmp eq i32 %159, 57
  %166 = or i1 %164, %165
  br i1 %166, label %167, label %121, !prof !0
167:
  %168 = getelementptr i8, ptr addrspace(1) %28, i64 40
  store ptr addrspace(1) inttoptr (i64 2 to ptr addrspace(1)), ptr addrspace(1) %168, align 8
  %169 = load i32, ptr addrspace(1) %28, align 4
  %170 = icmp eq i32 %169, 78
  %171 = icmp eq i32 %169, 64
  %172 = or i1 %170, %171
  %173 = icmp eq i32 %169, 71
  %174 = or i1 %172, %173
  %175 = icmp eq i32 %169, 57
  %176 = or i1 %174, %175
  br i1 %176, label %179, label %177, !prof !0
177:
  %178 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #9 [ "deopt"(i64 -2445736059753987975, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736072638889856, i64 -2445736068343922559, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %178
179:
  %180 = getelementptr i8, ptr addrspace(1) %28, i64 16
  %181 = load ptr addrspace(1), ptr addrspace(1) %180, align 8
  %182 = ptrtoint ptr addrspace(1) %181 to i64
  %183 = add i64 %182, -8
  %184 = icmp ult i64 %183, 281474976710648
  br i1 %184, label %185, label %177, !prof !0
185:
  %186 = load i32, ptr addrspace(1) %181, align 4
  %187 = icmp eq i32 %186, 50
  br i1 %187, label %188, label %177, !prof !0
188:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 131, i32 154, ptr null, i32 2, ptr addrspace(1) %28, ptr addrspace(1) null) #4
  %189 = load i32, ptr addrspace(1) %181, align 4
  %190 = icmp eq i32 %189, 50
  br i1 %190, label %193, label %191, !prof !0
191:
  %192 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #10 [ "deopt"(i64 -2445736059753987975, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736072638889856, i64 -2445736072638889854, i64 -2445736064048955260, ptr addrspace(1) %181, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %192
193:
  %194 = getelementptr i8, ptr addrspace(1) %181, i64 16
  %195 = load ptr addrspace(1), ptr addrspace(1) %194, align 8
  %196 = icmp eq ptr addrspace(1) %195, null
  br i1 %196, label %197, label %203, !prof !4
197:
  %198 = getelementptr i8, ptr addrspace(1) %181, i64 16
  store ptr addrspace(1) %28, ptr addrspace(1) %198, align 8
  %199 = getelementptr i8, ptr addrspace(1) %181, i64 4
  %200 = load i8, ptr addrspace(1) %199, align 1
  %201 = and i8 %200, 1
  %202 = icmp eq i8 %201, 0
  br i1 %202, label %209, label %210, !prof !0
203:
  %204 = getelementptr i8, ptr addrspace(1) %181, i64 24
  %205 = load ptr addrspace(1), ptr addrspace(1) %204, align 8
  %206 = ptrtoint ptr addrspace(1) %205 to i64
  %207 = add i64 %206, -8
  %208 = icmp ult i64 %207, 281474976710648
  br i1 %208, label %214, label %191, !prof !0
209:
  br label %224
210:
  %211 = add i8 %200, -1
  store i8 %211, ptr addrspace(1) %199, align 1
  %212 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %181, ptr %212, align 8
  %213 = getelementptr i8, ptr %212, i64 8
  store ptr %213, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %209
214:
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 133, i32 154, ptr null, i32 2, ptr addrspace(1) %205, ptr addrspace(1) %28) #4
  %215 = getelementptr i8, ptr addrspace(1) %205, i64 4
  %216 = load i8, ptr addrspace(1) %215, align 1
  %217 = and i8 %216, 1
  %218 = icmp eq i8 %217, 0
  br i1 %218, label %219, label %220, !prof !0
219:
  br label %224
220:
  %221 = add i8 %216, -1
  store i8 %221, ptr addrspace(1) %215, align 1
  %222 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %205, ptr %222, align 8
  %223 = getelementptr i8, ptr %222, i64 8
  store ptr %223, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %219
224:
  %225 = load i32, ptr addrspace(1) %181, align 4
  %226 = icmp eq i32 %225, 50
  br i1 %226, label %229, label %227, !prof !0
227:
  %228 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #11 [ "deopt"(i64 -2445736059753987975, ptr addrspace(1) %3, ptr addrspace(1) %5, double %17, i64 -2445736072638889856, i64 -2445736072638889854, i64 -2445736064048955258, ptr addrspace(1) %181, ptr addrspace(1) %28) ]
  ret ptr addrspace(1) %228
229:
  %230 = getelementptr i8, ptr addrspace(1) %181, i64 24
  store ptr addrspace(1) %28, ptr addrspace(1) %230, align 8
  %231 = getelementptr i8, ptr addrspace(1) %181, i64 4
  %232 = load i8, ptr addrspace(1) %231, align 1
  %233 = and i8 %232, 1
  %234 = icmp eq i8 %233, 0
  br i1 %234, label %235, label %236, !prof !0
235:
  br label %240
236:
  %237 = add i8 %232, -1
  store i8 %237, ptr addrspace(1) %231, align 1
  %238 = load ptr, ptr inttoptr (i64 140382214048680 to ptr), align 8
  store ptr addrspace(1) %181, ptr %238, align 8
  %239 = getelementptr i8, ptr %238, i64 8
  store ptr %239, ptr inttoptr (i64 140382214048680 to ptr), align 8
  br label %235
240:
  br label %241
241:
  %242 = fadd double %17, 1.000000e+00
  %243 = fcmp oeq double %242, 9.999830e+05
  br i1 %243, label %244, label %245, !prof !5
244:
  br label %246
245:
  br label %246
246:
  %247 = phi double [ %242, %245 ], [ 0.000000e+00, %244 ]
  br label %16
248:
  %249 = call ptr addrspace(1) (...) @llvm.experimental.deoptimize.p1() #12 [ "deopt"(i64 -2445736064048955256, ptr addrspace(1) %5, double %17) ]
  ret ptr addrspace(1) %249
}
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1 immarg) #0
declare ptr addrspace(1) @llvm.experimental.deoptimize.p1(...)
declare ptr addrspace(1) @llvm.experimental.patchpoint.p1(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
declare ptr addrspace(1) @"stackmap.miss cc0 ptr addrspace(1) (ptr addrspace(1), ptr addrspace(1), ptr addrspace(1))"(ptr addrspace(1), ptr addrspace(1), ptr addrspace(1)) #1
declare void @llvm.experimental.patchpoint.void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)
attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #1 = { "stackmap-miss" }
attributes #2 = { "statepoint-id"="115" }
attributes #3 = { "statepoint-id"="116" }
attributes #4 = { "gc-leaf-function" }
attributes #5 = { "statepoint-id"="120" }
attributes #6 = { "statepoint-id"="122" }
attributes #7 = { "statepoint-id"="125" "statepoint-num-patch-bytes"="107" }
attributes #8 = { "statepoint-id"="126" }
attributes #9 = { "statepoint-id"="129" }
attributes #10 = { "statepoint-id"="132" }
attributes #11 = { "statepoint-id"="134" }
attributes #12 = { "statepoint-id"="136" }
!0 = !{!"branch_weights", i32 10000, i32 1}
!1 = !{!"branch_weights", i32 666, i32 1}
!2 = !{!"branch_weights", i32 168, i32 498}
!3 = !{!"branch_weights", i32 172, i32 739}
!4 = !{!"branch_weights", i32 367, i32 403}
!5 = !{!"branch_weights", i32 8, i32 666}
