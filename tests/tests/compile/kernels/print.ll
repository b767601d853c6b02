; Prints bytes in decimal, on one line.
@number = constant [4 x i8] c"%d \00"
declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)

define void @print(ptr %bytes, i64 %count) {
entry:
  br label %next
next:
  %at = phi i64 [0, %entry], [%after, %next]
  %address = getelementptr i8, ptr %bytes, i64 %at
  %byte = load i8, ptr %address
  %word = zext i8 %byte to i32
  call i32 (ptr, ...) @printf(ptr @number, i32 %word)
  %after = add i64 %at, 1
  %more = icmp ult i64 %after, %count
  br i1 %more, label %next, label %end
end:
  call i32 @putchar(i32 10)
  ret void
}
