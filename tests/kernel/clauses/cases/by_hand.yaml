- name: latent-heat-near-the-critical-point
  model: 40*(1 - T/647.1)^0.38 - 0.3*(1 - T/647.1)^0.11 + 3*(1 - T/647.1)^1.7
  inputs: {T: [300, 647.1]}
  proved: [{count: {of: f, minima: 1, maxima: 0}}]
  refuted: [{decreasing: f}]
- name: nose-of-an-aerofoil
  model: exp(-x)*(0.02*x^0.21 - 3*x^0.77 + x^1.3)
  inputs: {x: [0, 0.5]}
  proved: [{count: {of: f, maxima: 1, minima: 0}}]
- name: fractional-powers-in-two-inputs
  model: y*x^0.3 - 0.1*x^0.6
  inputs: {x: [0, 1], y: [1, 2]}
  proved: [{increasing: f, along: x, strict: true}, {holds: f >= 0}]
- name: peak-beside-a-moving-switch
  model: sin(x)*where(x > y/5, 1 + (x - y/5)^2/9, 1)
  inputs: {x: [-2.5, 2.5], y: [-1, 1]}
  proved: [{count: {of: f, minima: 1, maxima: 1}, along: x}]
- name: minimum-on-a-moving-kink
  model: abs(x - y/2) + x^2/8 + max(y, 0)*x/9
  inputs: {x: [-1, 1], y: [-1, 1]}
  proved: [{count: {of: f, minima: 1, maxima: 0}, along: x}]
- name: roots-beside-a-kink
  model: abs(x - y/4) - 0.5 + x*y/9
  inputs: {x: [-1, 1], y: [-1, 1]}
  proved: [{count: {of: f, roots: 2}, along: x}]
  refuted: [{count: {of: f, roots: 1}, along: x}]
- name: relative-entropy
  model: (a*b/c)*log(a*b/c) - a*b/c + 1
  inputs: {a: [0.5, 2], b: [0.5, 2], c: [0.5, 2]}
  proved: [{holds: f >= 0}]
  refuted: [{holds: f >= 1e-9}]
- name: small-angle
  model: cos(x*y + z) - 1 + (x*y + z)^2/2
  inputs: {x: [-1, 1], y: [-1, 1], z: [-1, 1]}
  proved: [{holds: f >= 0}, {holds: abs(sin(x*y - z)) <= abs(x*y - z)}, {holds: abs(atan(2*x*z)) <= 2*abs(x*z)}]
- name: power-law-in-logarithms
  model: 0.023*Re^0.8*Pr^n
  inputs: {Re: [1e4, 1e6], Pr: [0.7, 160], n: [0.3, 0.4]}
  proved:
    - {holds: log(f) == log(0.023) + 0.8*log(Re) + n*log(Pr)}
    - {holds: (Re*Pr)^n == Re^n*Pr^n}
    - {holds: log10(Re/Pr) == log10(Re) - log10(Pr)}
  refuted: [{holds: log(Re + Pr) == log(Re) + log(Pr)}]
- name: angles-by-their-tangents
  model: atan2(y, x)
  inputs: {x: [-3, -0.7], y: [0.3, 5]}
  proved: [{holds: f == atan(y/x) + pi}, {holds: atan(y) + atan(1/y) == pi/2}, {holds: sqrt(x*y*x*x*x) == x^2*sqrt(y)}]
  refuted: [{holds: f == atan(y/x)}]
- name: converter-error
  model: floor(1000*u*g + 0.5)/1000
  inputs: {u: [0, 2], g: [0.5, 1.5]}
  proved: [{holds: abs(f - u*g) <= 0.0005}]
  refuted: [{holds: abs(f - u*g) <= 0.00049}]
- name: time-of-day
  model: t - 60*floor(t/60)
  inputs: {t: [0, 1e9]}
  proved: [{holds: 0 <= f < 60}]
  refuted: [{holds: f > 0}]
- name: divided-difference
  model: where(x == y, exp(x), (exp(x) - exp(y))/(x - y))
  inputs: {x: [-1, 1], y: [-1, 2]}
  proved: [{continuous: f}, {holds: f > 0}]
- name: effectiveness-of-a-counterflow-exchanger
  model: where(C == 1, N/(1 + N), (1 - exp(-N*(1 - C)))/(1 - C*exp(-N*(1 - C))))
  inputs: {C: [0.2, 1], N: [0.1, 5]}
  proved: [{continuous: f}]
- name: second-order-limit
  model: where(x + y == 0, 0.5, (1 - cos(x + y))/(x + y)^2)
  inputs: {x: [-1, 1], y: [-1, 1]}
  proved: [{continuous: f}]
- name: strictness-across-a-crease
  model: max(x + y, 2*x - y) + abs(x - y)/2
  inputs: {x: [-1, 1], y: [-1, 1]}
  proved: [{increasing: f, along: x, strict: true}, {holds: "0.5 <= d(f, x) <= 2.5"}, {count: {of: f, roots: [0, 1]}, along: x}]
- name: level-only-on-a-crease
  model: (x - y)*abs(x - y) + relu(x)^3
  inputs: {x: [-1, 1], y: [-1, 1]}
  proved: [{increasing: f, along: x, strict: true}]
- name: nested-choices
  model: |
    a = where(x < 0, 1 - x, where(x < 1, 1 - 2*x, -1 - (x - 1)/3))
    b = where(x < 0, 2 - 3*x, where(x < 1, 2, 2 - (x - 1)))
    f = where(y < 0, a, where(y < 1, a + (b - a)*y, b + (a - b)*(y - 1)))
  inputs: {x: [-1, 2], y: [-1, 2]}
  proved: [{decreasing: f, along: x}, {continuous: f}]
  refuted: [{decreasing: f, along: x, strict: true}]
