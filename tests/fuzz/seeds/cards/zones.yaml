version: 1
size: [640, 360]
zones: {porch: [[0, 0], [90, 0], [90, 90]]}
lines: {gate: [[1, 2], [3, 4]]}
