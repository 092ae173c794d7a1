- name: magic-formula
  model: sin(1.9*atan(10*s - 0.97*(10*s - atan(10*s))))
  inputs: {s: [-1, 1]}
  points: {peak: {argmax: f}}
  proved:
    - {holds: -1 <= f <= 1}
    - {holds: s*f >= 0}
    - {holds: f(-s) == -f}
    - {count: {of: f, maxima: 1, minima: 1, roots: 1}}
    - {holds: f(peak) == 1}
    - {holds: "d(f, s) <= 19"}
  refuted: [{holds: f < 1}, {increasing: f}]
- name: magic-formula-with-load
  model: |
    D = Fz*(1.1 - 0.02*Fz)
    B = 60*sin(2*atan(Fz/8))/(1.3*D)
    F = D*sin(1.3*atan(B*a + 0.5*(B*a - atan(B*a))))
  inputs: {a: [0, 0.3], Fz: [1, 8]}
  proved:
    - {holds: 0 <= f <= Fz*(1.1 - 0.02*Fz)}
    - {increasing: f, along: a, over: {a: [0, 0.1]}, strict: true}
    - {increasing: f, along: Fz, over: {a: [0.01, 0.3]}}
    - {count: {of: f, maxima: [0, 1], minima: 0}, along: a}
  refuted: [{increasing: f, along: a}]
- name: brush-tyre
  model: |
    z = C*s/(3*mu)
    F = where(z < 1, mu*(3*z - 3*z^2 + z^3), mu)
  inputs: {s: [0, 0.5], C: [10, 25], mu: [0.3, 1.1]}
  proved:
    - {continuous: f}
    - {holds: 0 <= f <= mu}
    - {increasing: f, along: s}
    - {concave: f, along: s}
    - {increasing: f, along: mu}
    - {holds: f <= C*s}
  refuted: [{increasing: f, along: s, strict: true}]
- name: dugoff-tyre
  model: |
    L = mu/(2*C*tan(a))
    F = C*tan(a)*where(L < 1, L*(2 - L), 1)
  inputs: {a: [0.001, 0.4], C: [8, 20], mu: [0.2, 1]}
  proved: [{continuous: f}, {holds: 0 < f < mu}, {increasing: f, along: a, strict: true}, {increasing: f, along: mu}]
  refuted: [{increasing: f, along: mu, strict: true}]
- name: burckhardt-friction
  model: (1.28*(1 - exp(-23.99*s)) - 0.52*s)*exp(-0.003*s*v)
  inputs: {s: [0, 1], v: [0, 50]}
  proved:
    - {holds: f >= 0}
    - {decreasing: f, along: v}
    - {count: {of: f, maxima: 1, minima: 0, roots: 1}, along: s}
  refuted: [{decreasing: f, along: v, strict: true}]
- name: friction-circle
  model: |
    r = sqrt(x^2 + y^2)
    F = where(r > 0, x/r*tanh(8*r), 0)
  inputs: {x: [-1, 1], y: [-0.5, 0.5]}
  proved: [{holds: -1 < f < 1, where: x^2 + y^2 >= 1e-4}, {holds: x*f >= 0}, {continuous: f, where: x^2 + y^2 > 0}]
  refuted: [{holds: f >= 0}]
- name: stribeck-friction
  model: sign(v)*(0.3 + 0.2*exp(-(v/0.1)^2)) + 0.4*v
  inputs: {v: [-1, 1]}
  proved:
    - {jumps: {of: f, at: [0], size: [1, 1]}}
    - {holds: v*f >= 0}
    - {count: {of: f, minima: 1}, over: {v: [0.001, 1]}}
    - {count: {of: f, roots: 1}}
  refuted: [{continuous: f}, {increasing: f}]
- name: friction-ellipse
  model: Fy*sqrt(1 - (Fx/(mu*Fz))^2)
  inputs: {Fx: [0, 5], Fy: [0, 5], mu: [0.5, 1], Fz: [2, 6]}
  where: Fx <= mu*Fz
  proved: [{holds: 0 <= f <= Fy}, {decreasing: f, along: Fx}, {increasing: f, along: Fz}]
