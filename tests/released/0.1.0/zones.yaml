version: 1
size: [160, 120]
anchor: bottom
zones:
  porch: [[0, 0], [100, 0], [100, 120], [0, 120]]
exclusions:
  poster: [[140, 0], [160, 0], [160, 20], [140, 20]]
lines:
  door: [[120, 120], [120, 0]]
