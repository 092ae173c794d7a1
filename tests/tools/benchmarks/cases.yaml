# The benchmark's own problems. Each limit lies 1% of the range from an extreme that a numerical search found; for a
# slope, 25%. `network` stands for a seeded random network, which the benchmark writes out as text.
- name: damped-wave
  model: exp(-x/3)*cos(5*x) + sin(x^2)/4
  spec:
    inputs: {x: [0, 6]}
    clauses:
    - {holds: f >= -0.73971, expect: proved}
    - {holds: f <= 1.0172, expect: proved}
    - {holds: f >= -0.70526, expect: refuted}
- name: two-wells
  model: (x^2 - 1)^2 + (y - x^2/2)^2 + x*y/3
  spec:
    inputs: {x: [-2, 2], y: [-1, 3]}
    clauses:
    - {holds: f >= -0.40381, expect: proved}
    - {holds: f <= 18.855, expect: proved}
    - {holds: f >= -0.026172, expect: refuted}
- name: pump-head
  model: (n^2 - 0.6*q^2 + 0.2*n*q)*sqrt(d)/(1 + 0.3*log(1 + q/d))
  spec:
    inputs: {n: [0.6, 1.2], q: [0, 1.5], d: [0.5, 2]}
    clauses:
    - {holds: f >= -1.011, expect: proved}
    - {holds: f <= 2.067, expect: proved}
    - {holds: f >= -0.95067, expect: refuted}
- name: tanh-3-12-12-1
  network: {widths: [3, 12, 12], activation: tanh, seed: 1}
  spec:
    inputs: {x1: [-1, 1], x2: [-1, 1], x3: [-1, 1]}
    clauses:
    - {holds: f >= -2.8671, expect: proved}
    - {holds: f <= 0.27723, expect: proved}
    - {holds: f >= -2.8055, expect: refuted}
    - {holds: 'd(f, x1) <= 3.42', expect: proved}
- name: tanh-6-24-1
  network: {widths: [6, 24], activation: tanh, seed: 2}
  spec:
    inputs: {x1: [-1, 1], x2: [-1, 1], x3: [-1, 1], x4: [-1, 1], x5: [-1, 1], x6: [-1, 1]}
    clauses:
    - {holds: f >= -2.2032, expect: proved}
    - {holds: f <= 2.8533, expect: proved}
    - {holds: f >= -2.1041, expect: refuted}
    - {holds: 'd(f, x1) <= 2.1', expect: proved}
- name: relu-4-24-24-1
  network: {widths: [4, 24, 24], activation: relu, seed: 3}
  spec:
    inputs: {x1: [-1, 1], x2: [-1, 1], x3: [-1, 1], x4: [-1, 1]}
    clauses:
    - {holds: f >= -2.502, expect: proved}
    - {holds: f <= 3.2216, expect: proved}
    - {holds: f >= -2.3898, expect: refuted}
- name: tanh-4-12-12-12-1
  network: {widths: [4, 12, 12, 12], activation: tanh, seed: 4}
  spec:
    inputs: {x1: [-1, 1], x2: [-1, 1], x3: [-1, 1], x4: [-1, 1]}
    clauses:
    - {holds: f >= -1.0232, expect: proved}
    - {holds: f <= 2.4967, expect: proved}
    - {holds: f >= -0.95422, expect: refuted}
    - {holds: 'd(f, x1) <= 4.52', expect: proved}
- name: sigmoid-5-20-20-1
  network: {widths: [5, 20, 20], activation: sigmoid, seed: 5}
  spec:
    inputs: {x1: [-1, 1], x2: [-1, 1], x3: [-1, 1], x4: [-1, 1], x5: [-1, 1]}
    clauses:
    - {holds: f >= -2.5294, expect: proved}
    - {holds: f <= -1.862, expect: proved}
    - {holds: f >= -2.5163, expect: refuted}
    - {holds: 'd(f, x1) <= 0.111', expect: proved}
- name: softplus-4-16-16-1
  network: {widths: [4, 16, 16], activation: softplus, seed: 6}
  spec:
    inputs: {x1: [-1, 1], x2: [-1, 1], x3: [-1, 1], x4: [-1, 1]}
    clauses:
    - {holds: f >= 1.7761, expect: proved}
    - {holds: f <= 8.0096, expect: proved}
    - {holds: f >= 1.8983, expect: refuted}
    - {holds: 'd(f, x1) <= 3.47', expect: proved}
