# Parameters, points on slices and tolerances.
- name: trim angle on each slice
  model: 0.05 - 0.8*a - 1.1*de + 0.9*a^3 + 0.1*sin(a*de)
  inputs: {a: [-0.4, 0.45], de: [-0.1, 0.2]}
  points: {trim: {root: f, along: a}}
  proved:
    - {holds: -0.24 < trim < 0.22}
    - {decreasing: trim, along: de, strict: true}
    - {holds: "d(trim, de) < -1.3"}
    - {holds: "d(f, a)(trim) < -0.6"}
    - {holds: f < 0, where: a > trim + 0.01}
    - {holds: f(trim) == 0}
  refuted:
    - {holds: trim > -0.2}
    - {increasing: trim, along: de}
- name: a minimum that reaches the end of the range
  model: cosh(x - p) + x/10
  inputs: {x: [0, 1], p: [-0.5, 1.5]}
  points: {best: {argmin: f, along: x}}
  proved:
    - {holds: 0 <= best <= 1}
    - {holds: best < 0.5, over: {p: [-0.5, 0.55]}}
    - {holds: f(best) < 1.25}
  refuted:
    - {holds: best > 0}
- name: two wells that trade places
  model: (x^2 - 1)^2 + p*x
  inputs: {x: [-2, 2], p: [-0.1, 0.3]}
  points: {best: {argmin: f, along: x}, left: {argmin: f, along: x, over: {p: [0.05, 0.3]}}}
  proved:
    - {holds: left < -1, over: {p: [0.05, 0.3]}}
  refuted:
    - {holds: best < 5}
    - {holds: left < -1}
- name: a root that leaves the range
  model: exp(x) - p
  inputs: {x: [0, 1], p: [1.5, 3]}
  points: {r: {root: f, along: x}, s: {root: f, along: x, over: {p: [1.5, 2.5]}}}
  define: {place: s}
  proved:
    - {holds: abs(s - log(p)) < 1e-4, over: {p: [1.5, 2.5]}}
    - {holds: "0.69 < place(0, 2) < 0.7"}
  refuted:
    - {holds: r < 2}
- name: a kink
  model: abs(x - p) + x/4
  inputs: {x: [0, 1], p: [0.2, 0.8]}
  points: {best: {argmin: f, along: x}}
  proved: [{holds: best == p}]
  refuted: [{holds: best < 0.8}]
- name: titration
  model: "pk = 4.8\nf = 1/(1 + exp(2.3*(pk - x)))"
  inputs: {x: [2, 8]}
  parameters: {pk: {tolerance: 0.1}}
  points: {mid: {inflection: f}}
  proved:
    - {holds: 4.69 < mid < 4.91}
    - {oscillation: {of: f, min_spacing: 1}}
    - {count: {of: f, inflections: 1}}
  refuted: [{holds: mid < 4.85}]
- name: mass with units
  model: "rho = 1.225 [kg/m^3]\nS = 9.86 [m^2]\nD = 0.5*rho*v^2*S*0.01 + 0.03*(mass*9.81 [m/s^2])^2/(0.5*rho*v^2*S)"
  inputs: {v: {range: [70, 200], unit: km/h}}
  output: {name: D, unit: N}
  parameters: {mass: {nominal: 350, range: [300, 450], unit: kg}, rho: {tolerance: 100, unit: g/m^3}}
  points: {best: {argmin: D}}
  proved:
    - {holds: 100 < best < 135}
    - {convex: D}
    - {homogeneous: true}
    - {holds: "D > 0.03*mass*9.81 [m/s^2]"}
    - {holds: best < 120, over: {mass: [300, 350]}}
  refuted: [{holds: best < 120}]
- name: a step in a parameter alone
  model: "g = 1\nx0 = 0.5\nf = where(m > 2, 1, 0) + g*where(x < x0, x, 2*x - x0)"
  inputs: {x: [0, 1]}
  parameters: {m: {nominal: 2, range: [1, 3]}, x0: {tolerance: 0.1}, g: {tolerance: 5%}}
  proved: [{continuous: f}, {increasing: f}, {continuous: "d(f, x)", tolerance: 1.06}]
  refuted: [{continuous: "d(f, x)", tolerance: 1.04}, {continuous: "d(f, x)"}]
- name: a joint that opens with the tolerance
  model: "g = 1\nf = where(x < 0.5, g*x, x) + where(x < 0.75, 0, g)"
  inputs: {x: [0, 1]}
  parameters: {g: {tolerance: 5%}}
  proved:
    - {continuous: f, over: {x: [0, 0.7]}, tolerance: 0.025}
    - {increasing: f, tolerance: 0.026}
    - {jumps: {of: f, at: [0.75], size: [0.9, 1.1]}, over: {x: [0.6, 1]}}
  refuted:
    - {continuous: f, over: {x: [0, 0.7]}}
    - {increasing: f, tolerance: 0.02}
    - {jumps: {of: f, at: [0.75]}}
- name: patches in two inputs
  model: where(x < 0.5, x*y, x*y + 1e-9*y - 2e-9) + where(y < x, 0, 1e-6*sin(3*x))
  inputs: {x: [0, 1], y: [0, 1]}
  proved:
    - {continuous: f, tolerance: 1.01e-6}
    - {increasing: f, along: x, tolerance: 1e-5, over: {y: [0.1, 1]}}
    - {continuous: "d(f, x)", tolerance: 4e-6}
  refuted:
    - {continuous: f, tolerance: 0.99e-6}
    - {continuous: f}
    - {increasing: f, along: x, tolerance: 1e-7}
    - {continuous: "d(f, x)", tolerance: 2e-6}
- name: quantised
  model: floor(10*x)/10 - 0.3*x
  inputs: {x: [0, 1]}
  proved: [{continuous: f, tolerance: 0.1}, {increasing: f, tolerance: 0.03}]
  refuted: [{continuous: f, tolerance: 0.09}, {increasing: f, tolerance: 0.029999999}, {continuous: f}]
- name: ripple
  model: x + 0.1*y*sin(20*x)
  inputs: {x: [0, 1], y: [0, 1]}
  proved:
    - {increasing: f, along: x, tolerance: 0.0686}
    - {decreasing: -f, along: x, tolerance: 0.03, where: y < 0.7}
  refuted: [{increasing: f, along: x, tolerance: 0.0684}, {increasing: f, along: x, tolerance: 1e-9}]
- name: a bowl in two inputs
  model: "a = 1\nf = (x - a)^2 + (y - 0.5)^2 + 0.3*sin(x*y)"
  inputs: {x: [0, 2], y: [-1, 2]}
  parameters: {a: {tolerance: 10%}}
  points: {best: {argmin: f}}
  proved: [{holds: 0.8 < best.x < 1.1}, {count: {of: f, minima: 1}}]
  refuted: [{count: {of: f, minima: 2}}]
- name: points on a curve through measured values
  model: "g = 1\nf = g*pchip(x, [0, 1, 2, 3], [3, 1, 1.5, 4]) + h*x"
  inputs: {x: [0, 3]}
  parameters: {g: {tolerance: 5%}, h: {nominal: 0, tolerance: 0.1}}
  points: {low: {argmin: f}, r: {root: f - 2.5, over: {x: [1.5, 3]}}}
  proved: [{holds: 0.8 < low < 1.3}, {holds: 2.2 < r < 2.8}, {continuous: "d(f, x)", tolerance: 1e-9}]
  refuted: [{holds: low < 1.01}, {holds: r > 2.5}]
- name: an optimum that stops at a kink
  model: 0.02*v^2 + 900/v + 0.1*abs(v - 26) + m*v
  inputs: {v: [10, 60], m: [0, 0.9]}
  points: {low: {argmin: f, along: v}}
  proved: [{holds: 21 < low < 28}, {holds: 25.99 < low < 26.01, over: {m: [0.25, 0.35]}}]
  refuted: [{holds: low < 27}, {holds: low < 25.9, over: {m: [0.25, 0.35]}}]
- name: a polar on each side of its best points
  model: 0.0064*v^3/m + 0.025*m/v
  inputs: {v: [15, 60], m: [300, 500]}
  define: {glide: v/f}
  points: {slowest: {argmin: f, along: v}, best: {argmax: glide, along: v}}
  proved:
    - {increasing: f, along: v, where: v >= slowest, strict: true}
    - {decreasing: f, along: v, where: v < slowest}
    - {holds: glide <= glide(best)}
  refuted:
    - {decreasing: f, along: v, where: v >= slowest}
    - {increasing: f, along: v, where: v >= slowest - 0.01}
    - {holds: glide >= glide(best)}
    - {holds: glide <= glide(slowest)}
- name: a slope along an input that the region fixes
  model: where(x < 0, y, 2*y - 0.5)
  inputs: {x: [-1, 1], y: [0, 1]}
  regions: {notched: {polygon: [[-1, 0], [1, 0], [1, 1], [0.5, 0.4], [-1, 1]], of: [x, y]}}
  proved:
    - {continuous: "d(f, y)", tolerance: 1, over: {y: [0.5, 0.5]}}
    - {continuous: "d(f, y)", tolerance: 1, where: notched}
    - {continuous: "d(f, y)", tolerance: 0.1, where: x < -0.1 or x > 0.1}
  refuted:
    - {continuous: "d(f, y)", tolerance: 0.1, over: {y: [0.5, 0.5]}}
    - {continuous: "d(f, y)", tolerance: 0.1, where: y == 0.5}
    - {continuous: "d(f, y)", tolerance: 0.1, where: notched}
