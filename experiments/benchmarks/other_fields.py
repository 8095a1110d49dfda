"""Textbook laws of other fields than physics, in their usual units. The search was tuned on neither list."""

Laws = dict[str, tuple[str, dict[str, tuple[float, float]]]]

OTHER_FIELDS: Laws = {
    # Kinetics and chemistry
    "Eyring": ("2.084e10*T*exp(-G/(8.314*T))", {"T": (290, 380), "G": (6e4, 7.5e4)}),
    "Langmuir": ("q*K*p/(1 + K*p)", {"q": (1, 8), "K": (0.2, 3), "p": (0.1, 10)}),
    "Langmuir-Hinshelwood": ("3.2*a*b/(1 + 1.4*a + 0.6*b)^2", {"a": (0.1, 5), "b": (0.1, 5)}),
    "non-competitive inhibition": ("9.4*S/((2.1 + S)*(1 + I/3.6))", {"S": (0.2, 20), "I": (0, 12)}),
    "Henderson-Hasselbalch": ("p + log(b/a)/log(10)", {"p": (3, 9), "b": (0.01, 1), "a": (0.01, 1)}),
    "half-life": ("N*2^(-t/h)", {"N": (100, 1000), "t": (0, 30), "h": (4, 20)}),
    "Debye-Hückel": ("-0.509*z^2*sqrt(I)/(1 + 1.3*sqrt(I))", {"z": (1, 3), "I": (0.001, 0.5)}),
    "Clausius-Clapeyron": ("p*exp(-4890*(1/T - 1/373))", {"p": (0.8, 1.2), "T": (300, 420)}),
    # Heat transfer and flow
    "Dittus-Boelter": ("0.023*Re^0.8*Pr^0.4", {"Re": (1e4, 1e5), "Pr": (0.7, 100)}),
    "Ranz-Marshall": ("2 + 0.6*sqrt(Re)*Pr^(1/3)", {"Re": (1, 200), "Pr": (0.6, 10)}),
    "parallel-flow effectiveness": ("(1 - exp(-N*(1 + C)))/(1 + C)", {"N": (0.1, 4), "C": (0.1, 1)}),
    "grey plates": ("5.67e-8*T^4/(1/a + 1/b - 1)", {"T": (300, 900), "a": (0.1, 0.95), "b": (0.1, 0.95)}),
    "spherical shell": ("4*pi*k*d/(1/a - 1/b)", {"k": (0.05, 2), "d": (10, 90), "a": (0.1, 0.3), "b": (0.4, 1)}),
    "Ergun": ("150*(1 - f)^2*u/f^3 + 17.5*(1 - f)*u^2/f^3", {"f": (0.3, 0.6), "u": (0.5, 10)}),
    # Circuits
    "voltage divider": ("V*b/(a + b)", {"V": (1, 24), "a": (100, 1e4), "b": (100, 1e4)}),
    "low-pass filter": ("1/sqrt(1 + (2*pi*f*R*C)^2)", {"f": (50, 2000), "R": (500, 5000), "C": (5e-8, 5e-7)}),
    "RL rise": ("V/R*(1 - exp(-R*t/L))", {"V": (3, 24), "R": (5, 50), "L": (0.05, 0.5), "t": (0, 0.03)}),
    "diode": ("2.5e-9*(exp(11605*V/(1.8*T)) - 1)", {"V": (0.3, 0.6), "T": (270, 350)}),
    "MOSFET": ("k*(V - 0.7)^2*(1 + 0.04*D)/2", {"k": (1e-3, 5e-3), "V": (1, 4), "D": (4, 12)}),
    "power into a load": ("V^2*R/(R + r)^2", {"V": (3, 12), "R": (1, 30), "r": (1, 10)}),
    # Growth and ecology
    "von Bertalanffy": ("84*(1 - exp(-0.21*(t + 0.9)))", {"t": (0, 20)}),
    "Ricker": ("N*exp(r*(1 - N/K))", {"N": (5, 300), "r": (0.3, 2), "K": (100, 250)}),
    "Beverton-Holt": ("R*N/(1 + N/M)", {"R": (1.2, 4), "N": (5, 500), "M": (50, 300)}),
    "Holling III": ("a*N^2/(1 + a*h*N^2)", {"a": (0.01, 0.1), "h": (0.05, 0.3), "N": (1, 60)}),
    "Makeham": ("0.0007 + 0.00005*exp(0.092*x)", {"x": (20, 90)}),
    # Finance
    "Gordon growth": ("D*(1 + g)/(r - g)", {"D": (1, 6), "g": (0.005, 0.04), "r": (0.06, 0.14)}),
    "present value": ("F/(1 + r)^n", {"F": (100, 1000), "r": (0.01, 0.15), "n": (1, 30)}),
    "forward price": ("S*exp((r - q)*T)", {"S": (20, 200), "r": (0.01, 0.1), "q": (0, 0.05), "T": (0.2, 8)}),
    "two-asset risk": ("sqrt(a^2 + b^2 + 2*c*a*b)", {"a": (0.05, 0.3), "b": (0.05, 0.3), "c": (-0.8, 0.9)}),
    "Nelson-Siegel": ("0.045 - 0.021*(1 - exp(-t/1.9))/(t/1.9)", {"t": (0.25, 30)}),
}

MORE_FIELDS: Laws = {
    # Kinetics and chemistry
    "reversible first order": (
        "A*(b + a*exp(-(a + b)*t))/(a + b)",
        {"A": (1, 5), "a": (0.2, 1), "b": (0.1, 0.6), "t": (0, 5)},
    ),
    "stirred tanks in series": ("C/(1 + k*t/3)^3", {"C": (1, 10), "k": (0.1, 1.5), "t": (0.5, 8)}),
    "dual-site adsorption": ("2.4*p/(0.3 + p) + 5.1*p/(14 + p)", {"p": (0.02, 40)}),
    "Lindemann": ("3.6*M^2/(1 + 0.8*M)", {"M": (0.05, 12)}),
    "Redlich-Peterson": ("7.4*c/(1 + 1.9*c^0.82)", {"c": (0.05, 30)}),
    "Raoult": ("a*x/(1 + (a - 1)*x)", {"a": (1.3, 5), "x": (0.02, 0.98)}),
    "Cottrell": (
        "96485*n*A*c*sqrt(D/(pi*t))",
        {"n": (1, 3), "A": (0.01, 0.2), "c": (1e-6, 1e-5), "D": (2e-6, 2e-5), "t": (0.1, 10)},
    ),
    "Boltzmann activation": ("g/(1 + exp((-38 - V)/7.5))", {"g": (5, 40), "V": (-80, 10)}),
    # Heat transfer and flow
    "insulated pipe": (
        "2*pi*d/(log(r/0.02)/k + 1/(h*r))",
        {"d": (20, 120), "r": (0.03, 0.1), "k": (0.03, 0.2), "h": (5, 30)},
    ),
    "mixing temperature": ("(m*a + n*b)/(m + n)", {"m": (0.5, 5), "n": (0.5, 5), "a": (5, 30), "b": (50, 95)}),
    "ground temperature": ("11 + 9*exp(-z/2.3)*cos(0.0172*t - z/2.3)", {"z": (0, 5), "t": (0, 365)}),
    "sphere drag": ("24/Re*(1 + 0.15*Re^0.687)", {"Re": (1, 800)}),
    "hydraulic jump": ("h/2*(sqrt(1 + 8*F^2) - 1)", {"h": (0.1, 1), "F": (1.2, 9)}),
    "pump affinity": ("42*(N/1450)^2 - 310*Q^2", {"N": (1000, 1800), "Q": (0.02, 0.22)}),
    "Horton infiltration": ("f + (76 - f)*exp(-k*t)", {"f": (4, 20), "k": (0.5, 3), "t": (0, 3)}),
    # Circuits
    "loaded divider": ("V*b*L/(a*b + a*L + b*L)", {"V": (3, 15), "a": (1, 10), "b": (1, 10), "L": (2, 40)}),
    "damped frequency": ("sqrt(1/(L*C) - R^2/(4*L^2))", {"L": (0.01, 0.1), "C": (1e-6, 1e-5), "R": (5, 50)}),
    "capacitor timing": ("R*C*log(V/(V - 2.1))", {"R": (1e3, 1e4), "C": (1e-6, 1e-5), "V": (3, 12)}),
    "solar cell voltage": ("8.617e-5*1.3*T*log(I/2e-9)", {"T": (270, 350), "I": (0.05, 8)}),
    "power factor": ("R/sqrt(R^2 + (314.2*L)^2)", {"R": (5, 100), "L": (0.01, 0.4)}),
    # Growth and ecology
    "Chapman-Richards": ("31*(1 - exp(-0.045*t))^1.6", {"t": (2, 100)}),
    "Hassell": ("R*N/(1 + 0.02*N)^2.4", {"R": (2, 10), "N": (2, 300)}),
    "Baranov catch": ("N*F/(F + 0.2)*(1 - exp(-F - 0.2))", {"N": (100, 1000), "F": (0.05, 1.5)}),
    "Droop": ("m*(1 - 0.7/Q)", {"m": (0.5, 2.5), "Q": (0.8, 6)}),
    "linear-quadratic survival": ("exp(-0.31*D - 0.034*D^2)", {"D": (0, 8)}),
    # Finance
    "effective rate": ("(1 + r/m)^m - 1", {"r": (0.02, 0.4), "m": (1, 12)}),
    "break-even": ("F/(p - v)", {"F": (1e3, 2e4), "p": (20, 50), "v": (4, 15)}),
    "levered beta": ("b*(1 + (1 - t)*D/E)", {"b": (0.5, 1.5), "t": (0.1, 0.4), "D": (10, 100), "E": (30, 150)}),
    "Solow steady state": ("(s/(n + 0.05))^1.5", {"s": (0.1, 0.4), "n": (0, 0.04)}),
    "logit demand": ("M/(1 + exp(0.42*p - 3.1))", {"M": (500, 5000), "p": (1, 18)}),
}
