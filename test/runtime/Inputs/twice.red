# The mock driver acts this kernel out, while N is open.
type T = f32

kernel twice(x: T[N]) -> (y: T[N] overwrites x) {
  y[i] = 2 * x[i]
}
