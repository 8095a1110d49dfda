"""The numbers that steer the search for an empirical formula, with their reasons.

Penalties and work are counted as in `layered.constants`. Measure any change with `experiments/benchmarks/pmlb.py`.
"""

# --- When to search, and who wins (`law`, `challenge`) ---

MIN_ROWS = 20  # In fewer, no curve could pay for its four numbers.
MAX_INPUTS = 64  # Of a wider table the likeliest inputs are searched.
PRECISE_R2 = 0.99  # A law that explains so much, and shows no misfit, is not challenged.
MAX_NUMBERS_OF_A_LAW = 6  # Nor is one with so few fitted numbers,
ROWS_PER_INPUT_TO_SEE_MISFIT = 100  # if there are rows enough for a misfit to show.
MAX_IRREGULARITIES = 2  # A law with more functions and irregular exponents is always challenged,
PENALTY_OF_AN_IRREGULARITY = 10  # and a layered one pays so much for each further one, as the best of millions.
MIN_ROWS_LEFT_OUT = 3  # A gain that lies in so few rows, or in one for each curve, may come from outliers.

# --- The inputs (`centring`) ---

MAX_SIZE_OF_AN_INPUT = 1e70  # The fourth power of a larger one, or of a smaller spread's reciprocal, may overflow.
CENTRE_TOLERANCE = 0.5  # A centre is the roundest number within so many standard deviations of the mean.
RANGES_TO_KEEP_A_CENTRE = 2  # Further from zero, the constant or the coefficient of a unit would be absurdly large.

# --- The curves (`curves`), in standard deviations of their direction ---

FREQUENCIES = (1.0, 1.5, 2.0, 2.5, 3.0, 4.0)  # These give from half a period to a little over two.
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)  # Steps and peaks are tried at these places.
SLOPES_OF_STEPS = (1.0, 3.0)
CURVATURES_OF_PEAKS = (1.0, 4.0)
RATES = (-1.5, -0.5, 0.5, 1.5)
MAX_INPUTS_OF_A_PEAK = 2  # The square of a longer sum has too many terms.
WORK_OF_A_DIRECTION, WORK_OF_AN_ENTRY = 300, 0.02

# --- Moves (`moves`) ---

MAX_INPUTS_FOR_ALL_PRODUCTS = 10  # Of more inputs, only those in use form products and gates.
MAX_INPUTS_FOR_DIAGONALS = 5  # The sum and the difference of each two of so many inputs are directions too.
MONOMIALS_PER_PLACE = 2  # So many inputs are proposed for each sum, and so many products.
PRICE_OF_A_CURVE = 0.5  # A descent about doubles what a curve from the grid gains, so its penalty counts half.
SLOPE_OF_A_BEND = 0.5  # The linear part is put under a function with this spread, at which it is still nearly straight.

# --- Pruning (`pruning`) ---

REMOVALS_TRIED = 2  # If the weakest terms stay, so will the others.

# --- The order of steps (`search`) ---

MAX_ROWS = 5000  # The form is chosen on so many rows.
MAX_WORK = 8e6  # A search ends after so much, for each unit of effort.
MAX_SIZE = 30  # Nobody would read a formula with more terms in all its layers.
MIN_SHARE_OF_A_NUMBER = (
    2e-5  # However significant, a number that explains less of the variance only lengthens a formula.
)
RACED, RACED_ON = 8, 3  # So many moves from a formula take a few steps, and so many of those converge.
MAX_BEAM, ROWS_OF_A_BEAM = 3, 2000  # So many formulas are extended side by side, if they have so many rows in all.
PATIENCE = 2  # So many steps may be in vain, since a term may pay only with the next one.
MIN_GAIN_TO_REVISIT = 3  # A formula that was seen before counts as new if it has become so much better.
