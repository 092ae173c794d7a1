- name: cantilever-deflection
  model: P*x^2*(3*L - x)/(6*E*I)
  inputs: {x: [0, 5], L: [1, 5], P: [0, 1000], E: [7e10, 2.1e11], I: [1e-6, 1e-4]}
  where: x <= L
  proved: [{holds: 0 <= f <= P*L^3/(3*E*I)}, {increasing: f, along: x}, {convex: f, along: x}, {decreasing: f, along: E}]
- name: moving-point-load
  model: where(x <= a, x*(1 - a), a*(1 - x))
  inputs: {x: [0, 1], a: [0, 1]}
  points: {worst: {argmax: f}}
  proved:
    - {continuous: f}
    - {holds: 0 <= f <= 0.25}
    - {concave: f, along: x}
    - {holds: "f(a, x) == f"}
    - {holds: worst.x == 0.5}
- name: von-mises-stress
  model: sqrt(a^2 - a*b + b^2 + 3*t^2)
  inputs: {a: [-300, 300], b: [-300, 300], t: [-100, 100]}
  proved: [{holds: f >= 0}, {convex: f, along: a}, {holds: f >= sqrt(3)*abs(t)}, {holds: f >= abs(a - b)*sqrt(3)/2}]
  refuted: [{holds: f > 0}]
- name: dynamic-amplification
  model: 1/sqrt((1 - r^2)^2 + (2*z*r)^2)
  inputs: {r: [0, 3], z: [0.02, 0.6]}
  proved:
    - {decreasing: f, along: z}
    - {count: {of: f, maxima: 1, minima: 0}, along: r}
    - {holds: f <= 1/(2*z*sqrt(1 - z^2))}
  refuted: [{holds: f <= 25}]
- name: transmissibility
  model: sqrt((1 + (2*z*r)^2)/((1 - r^2)^2 + (2*z*r)^2))
  inputs: {r: [0, 5], z: [0.05, 1]}
  proved: [{holds: f <= 1, where: r >= sqrt(2)}, {holds: f >= 1, where: r^2 <= 2}, {increasing: f, along: z, where: r^2 >= 2}]
- name: column-curve
  model: where(s < pi*sqrt(2*200000/Sy), Sy - (Sy*s/(2*pi))^2/200000, pi^2*200000/s^2)
  inputs: {s: [0, 250], Sy: [200, 700]}
  proved: [{continuous: f}, {decreasing: f, along: s, strict: true}, {holds: 0 < f <= Sy}, {increasing: f, along: Sy}]
- name: perry-buckling
  model: |
    phi = 0.5*(1 + a*(L - 0.2) + L^2)
    chi = 1/(phi + sqrt(phi^2 - L^2))
  inputs: {L: [0.2, 3], a: [0.13, 0.76]}
  proved: [{holds: 0 < f <= 1}, {decreasing: f, along: L}, {decreasing: f, along: a}, {holds: f < 1/L^2}]
- name: ramberg-osgood
  model: s/200000 + 0.002*(s/400)^n
  inputs: {s: [0, 600], n: [3, 20]}
  proved: [{increasing: f, along: s, strict: true}, {convex: f, along: s}, {holds: f >= s/200000}]
  refuted: [{increasing: f, along: n}]
- name: crack-geometry-factor
  model: S*sqrt(pi*a/cos(pi*a/W))
  inputs: {a: [0, 0.04], W: [0.1, 0.3], S: [10, 200]}
  proved: [{increasing: f, along: a, strict: true}, {holds: f >= S*sqrt(pi*a)}, {decreasing: f, along: W}]
- name: damped-step-response
  model: 1 - exp(-z*t)*(cos(sqrt(1 - z^2)*t) + z/sqrt(1 - z^2)*sin(sqrt(1 - z^2)*t))
  inputs: {t: [0, 20], z: [0.2, 0.9]}
  proved:
    - {holds: 0 <= f < 1.53}
    - {increasing: f, along: t, over: {t: [0, 3]}}
    - {oscillation: {of: f, min_spacing: 3.2}, over: {z: [0.2, 0.2]}}
  refuted: [{holds: f < 1.52}]
- name: hertz-contact-with-gap
  model: k*relu(u - g)^1.5
  inputs: {u: [0, 2], g: [0.1, 1], k: [1, 100]}
  proved: [{increasing: f, along: u}, {convex: f, along: u}, {decreasing: f, along: g}, {holds: "d(f, u) >= 0"}]
- name: thick-cylinder
  model: p*a^2/(b^2 - a^2)*(1 + b^2/r^2)
  inputs: {r: [1, 4], a: [1, 2], b: [2.5, 4], p: [1, 100]}
  where: a <= r <= b
  proved: [{decreasing: f, along: r}, {holds: 0 < f <= p*(b^2 + a^2)/(b^2 - a^2)}]
- name: principal-stress
  model: (a + b)/2 + sqrt(((a - b)/2)^2 + t^2)
  inputs: {a: [-100, 100], b: [-100, 100], t: [-50, 50]}
  proved: [{holds: "f >= max(a, b)"}, {increasing: f, along: a}, {convex: f, along: t}]
- name: snap-through
  model: u*(1 - u)*(2 - u) + k*u
  inputs: {u: [0, 2.5], k: [0, 2]}
  proved: [{increasing: f, along: u, where: k >= 1, strict: true}, {count: {of: f, inflections: 1}, along: u}]
  refuted: [{increasing: f, along: u, where: k >= 0.999}]
