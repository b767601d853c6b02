; A pair of bytes is loaded into two 16-bit registers, and extending it masks what the load has already cleared.

define <2 x float> @uitofp(<2 x i8> %bytes) {
  %floats = uitofp <2 x i8> %bytes to <2 x float>
  ret <2 x float> %floats
}

define <2 x float> @sitofp(<2 x i8> %bytes) {
  %floats = sitofp <2 x i8> %bytes to <2 x float>
  ret <2 x float> %floats
}

define <2 x i16> @zext_or(ptr addrspace(1) %from, <2 x i16> %halves) {
  %bytes = load <2 x i8>, ptr addrspace(1) %from
  %wide = zext <2 x i8> %bytes to <2 x i16>
  %both = or <2 x i16> %wide, %halves
  ret <2 x i16> %both
}

define <2 x i16> @sext_or(ptr addrspace(1) %from, <2 x i16> %halves) {
  %bytes = load <2 x i8>, ptr addrspace(1) %from
  %wide = sext <2 x i8> %bytes to <2 x i16>
  %both = or <2 x i16> %wide, %halves
  ret <2 x i16> %both
}
