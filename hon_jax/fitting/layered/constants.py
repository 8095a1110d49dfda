"""The numbers that steer the search for a layered formula, with their reasons. Tolerances stand with their use.

Penalties and gains are in units of deviance, as in `search.constants`. Few of these numbers follow from theory. Most
trade time against the chance of finding a law, so measure any change with `experiments/benchmarks/recovery.py`.
"""

# --- Work, in units of about a microsecond on one core ---

MAX_WORK = 6e6  # A search ends after so much, for each unit of effort.
WORK_OF_A_TURN = 1.5e4  # A turn beside the search for a sum is so much times the square of that sum's further terms.
WORK_FOR_A_TERM = 8e4  # Beside a series that leaves only noise, the search does so much for each of its terms.
STEPS_OF_SETTING_UP = 1.5  # Building an evaluator and reading it back costs as much as so many steps.
WORK_OF_ROUNDING = 25  # This is for looking at one parameter.
WORK_OF_A_BANK = 1000
WORK_OF_AN_ENTRY = 0.04  # This is for the value of one piece in one row.
WORK_OF_A_GRAM_ENTRY = 0.025


def work_of_step(n_rows: int, n_terms: int, n_layers: int, n_free: int) -> float:
    """Python's overhead, a pass through the evaluator, and the normal equations."""
    of_a_row = 0.01 * n_terms + 0.03 * n_layers + 0.004 * n_free
    return 50 + 15 * n_layers + n_rows * of_a_row + n_free**2 * (0.02 + 5e-5 * n_rows)


def work_of_screening(n_bytes: int, n_columns: int) -> float:
    """Python's overhead, reading the pieces from memory, and multiplying them with some columns."""
    return 100 + n_bytes * (2e-4 + 1.2e-5 * n_columns)


def work_of_inverting(size: int, n_matrices: int) -> float:
    """Python's overhead, and some inverses with a few products of each."""
    return 80 + n_matrices * (2 + 0.03 * size**2)


def work_of_selection(n_entries: int, n_chosen: int) -> float:
    """A pass over the dictionary for each term that is chosen. Setting up costs as much as 15 passes."""
    return (40 + 8e-4 * n_entries) * (n_chosen + 15)


# --- The contest with the sum of power products (`contest`) ---

MIN_ROWS = 6  # The smallest layered formula has two numbers and a function, and needs as many rows again.
MARGIN = 10  # Unless it is simpler than a sum of several terms, a layered formula must win by a factor of 150.
CREDIT_FOR_SIMPLICITY = 1 / 3  # In predicting, a number costs about this share of its penalty, as AIC's 2 is of BIC's.
EXACT_R2, EXACT_RATIO = 1 - 1e-15, 1e-10  # With such scores a sum of simple powers is the law.
MIN_R2_WITHOUT_SEARCH = 0.7  # Under a poorer fit a wave of several inputs may hide, which no quick test shows.
MIN_ROWS_FOR_HIDDEN_WAVE = 60  # In fewer rows the search would not find it either.
PLAIN_EXPONENTS = (0.5, 1, 2, 3, 4, 5)  # A sum of terms with powers of other sizes may well be an imitation.
MAX_TERMS_TO_START_FROM = 6  # A longer sum is an imitation, and no step towards a law.
FINALISTS = 6  # So many of the search's best formulas are judged on all rows.

# --- The inputs (`table`, `levels`) ---

RANGES_TO_AN_ORIGIN = 30  # A column gets an origin further from zero than in a sum, since exp(-E/T) needs T itself.
NARROW_SPREAD = 0.1  # If the logarithms of an input vary less, all its powers look alike, and like exponentials.
MAX_LEVELS = 8  # A text column with more levels would crowd out the numbers.
MAX_INPUTS = 10  # The pool grows with the cube of this. Of a wider table the likeliest inputs are searched:
MIN_INPUTS, SPARE_INPUTS = 6, 2  # at least so many, and so many more than the sum of power products has used.
ROWS_PER_GROUP, MAX_GROUPS = 20, 8  # An input is likely if groups of rows along it differ in their means.

# --- The rows and their weights (`least_squares`) ---

FIRST_ROWS = 160  # On so few rows a step costs little more than Python's overhead.
FIRST_EVIDENCE = 40  # They count as fewer, since the errors of a wrong formula are not independent noise.
COARSE_LOSS = 0.01  # Above this loss they count in full, or the large parts of a law could not pay for themselves.
ROW_GROWTH = 4  # Each further sample is so many times as long,
MAX_ROWS = 2560  # up to this length.
ENDS_OF_THE_TARGETS = 4  # Errors are compared between the smallest and the largest quarter of the targets.
MAX_RELATIVE_ERROR = 0.25  # A larger error says that the formula is wrong, and nothing about the noise.
MIN_KNEE_QUANTILE = 0.05  # The smallest targets lie near a root, where no error is relative.
KNEE_JUMP = 6  # The rows get new weights if a plain formula puts the knee so many times higher.
MAX_KNEE = 10  # With a knee at so many times the largest target, all errors are absolute.

# --- The descent (`descent`) ---

RACE_STEPS, CHECK_STEPS, FULL_STEPS = 4, 8, 16  # These rank new starts, check a rounding, and converge.
MIN_DEVIANCE_GAIN = 0.05  # A step that is expected to gain less is flat,
MAX_NEGLIGIBLE_GAIN = 1e-3  # unless that is more than this share of the loss.
FLAT_STEPS = 2  # So many flat steps end a descent.
FIRST_DAMPING, MIN_DAMPING, MAX_DAMPING = 1e-5, 1e-13, 1e3
GOOD_GAIN_RATIO = 0.6  # A step that gains this share of what was expected needs no correction.
QUICK_DAMPING_FALL = 6  # A descent has few steps, so its damping changes by this factor more than is usual,
FLAT_DAMPING_FALL = 200  # and by this factor after a flat step.
TRUST = 0.03  # A step that changes a function's argument by its whole size costs this share of the loss.
CONVERGED_LOSS = 1e-28  # No step can gain on this in float64.
ROUNDING_LOSS = 1e-25  # A formula of any size that reaches this is exact.
SMALL_SIZE = 5  # A formula of up to so many terms is exact already when it reaches `RESOLUTION`.
MAX_EXPONENT = 15  # A steeper power fits single rows.
MAX_COEFFICIENT = 1e250  # A larger one, or a smaller one than its reciprocal, soon overflows.

# --- The complexity penalty (`complexity`) ---

FUNCTION_PENALTIES = {  # The rarer a function is in laws, the dearer.
    "sum": 0.0,
    "exp": 1.0,
    "log": 3.0,
    "sin": 3.0,
    "cos": 3.0,
    "tanh": 5.0,
    "cosh": 6.0,
    "asin": 6.0,
    "acos": 6.0,
}
RAISED_FUNCTION_PENALTY = 2.0  # This is for a power of a function, such as sin².
NESTED_FUNCTION_PENALTY = 8.0  # A function of a function is rare in laws, and common in imitations.
FITTED_EXPONENT_PENALTY = 3.0  # An exponent that is no simple fraction is rare in laws.
SAME_SIZE, REPEATED_NUMBER_PENALTY = 0.002, 3.0  # Two numbers seldom agree so well by chance, so the second costs less.
ABSOLUTE_VALUE_PENALTY = 6.0  # Few laws have a power that needs |x| or sign(x).

# --- Rounding (`rounding`) ---

MAX_ROUNDING_PASSES = 4  # A rounding can change the structure, which allows further ones.
MAX_REFUSALS = 2  # After so many refused roundings, the covariance is no longer believed.
NEAR_MISS = 0.03  # An exponent so near a half is tried at that half, whatever its standard error.
NEAR_HALF = 0.1  # When all exponents are forced to be simple, one that is no nearer to a half becomes whole.
NEGLIGIBLE_EFFECT = 1.0  # A term whose mean squared effect is under this multiple of the loss is tried at zero.
MAX_VANISHING_POWER = 0.2  # A unit with a smaller exponent may be dropped.
MAX_ERRORS_TO_A_CONSTANT = 3.5  # A coefficient may move so many standard errors to a textbook constant.
MIN_CONSTANT_SAVING = 4.0  # Even on a small table it may move two.

# --- The pool (`pool`, `shapes`, `bank`) ---

MAX_MONOMIALS, MAX_POOL_ENTRIES = 1200, 500_000  # There are so many products of powers, or so many values of them.
MAX_CACHED_ENTRIES = 8e6  # The fine banks hold at most so many values.
MIN_NATURAL_SIZE = 0.01  # An argument between this and its reciprocal may be a pure number, and need no scale.
MAX_LOG_RATIO_OF_LIKE_INPUTS = 2.0  # Inputs within a factor of 7 may have the same unit.
MIN_ANGLE, MAX_ANGLE = 0.3, 60  # Over a smaller angle a wave is a power. A larger one is some 30 periods.
ANGLE_STEP = 0.5  # A descent finds a frequency whose phase is off by up to this at one standard deviation.
ROWS_PER_ANGLE = 3  # Faster waves would have too few rows in a period.
MAX_ANGLE_OF_PAIRS = 6  # There are many products of two inputs, so their periodogram is short,
MAX_ANGLE_OF_SUGGESTED = 4  # and so is that of a fine bank.
MAX_ROWS_FOR_PAIRS = 400  # Arguments of several inputs stand in the pool of a sample up to this length,
MAX_INPUTS_FOR_TRIPLES = 6  # and those of three inputs if there are no more inputs than this.
FIRST_PHASE = 0.0123  # A phase begins small, and at no simple number, which would hold it still.
RATES_OF_NARROW_INPUTS = (0.2, 0.35, 0.6, 1.0, 1.7, 2.8)  # These are for one standard deviation, up and down.
SHIFTS, MIN_SHIFTS = 9, 3  # A peak or a step is tried at so many places in all, and at least so many for each input.
SMALLEST_SIZE, LARGEST_SIZE, SCALE_STEP = 0.04, 12, 1.3  # These are the typical arguments of a fine bank.
MIN_SINGLE_PRECISION = 1e-9  # Smaller values count as zero in float32.

# --- Screening (`screening`) ---

CHANCE_GAIN = 28  # The best of a million pieces seldom gains so much on pure noise.
CLEAR_SHARE = 0.5  # If a piece promises so much, the residual is no noise, even if no move has explained it.
MIN_NOVELTY_OVER_ROUNDING = 200  # What a piece adds to the Jacobian must be so many times the rounding error.
MAX_PLAIN_KURTOSIS = 4  # That of normal errors is 3. Beyond this, a few rows hold the loss.
NEIGHBOUR_EVIDENCE = 4.5  # Neighbours must agree in the sign of their residuals by so many standard errors.
MAX_ROWS_WITH_NEIGHBOURS = 640  # Finding the neighbours costs the square of this.
ROWS_PER_CURVATURE = 1.5  # A Hessian needs so many rows for each of its entries.
HESSIAN_RIDGE = 1e-8

# --- Starts (`starts`) ---

MAX_SHARE_AT_ZEROS = 0.1  # An input may be a factor if the target is this much smaller where that input is zero.
ROWS_PER_FACTOR = 4  # A power law with waves for inputs needs so many rows for each of them.
MIN_NEEDED_POWER, MAX_WAVE_FACTORS = 0.5, 4  # It keeps those with a larger power, if there are no more than so many.
MAX_SIGNED_FACTORS = 8  # Every product of so many signs is tried.
MIN_SHARE_IN_VIEW = 0.9  # Noise may put some targets outside the range of an outer function.
ANGLE_SLACK = 0.1  # It may also take an angle so far past its limit.
MAX_LOGARITHM = 30  # A larger target is hardly a logarithm.

# --- Moves (`moves`, `rewrites`) ---

MIN_ROWS_PER_FREE_NUMBER = 2.5  # With fewer, a screen projects out only the coefficients.
FIRST_SHARE_OF_TERM = 0.0123  # A new term begins at this share of its predicted size, where it does no harm.
FIRST_POWER_OF_A_SUM = 0.99  # A sum that is given a power begins near 1, but free to move.
RANK_DISCOUNT = 0.8  # Each further move of one kind counts for so much, so that different kinds are tried.
PLAIN_TERMS_PER_PLACE, FACTORS_PER_PLACE = 3, 8  # So many moves are proposed at a place.
PLAIN_FACTORS = {"sum": 3, "exp": 2}  # So many of the commonest factors are, even if rarer ones promise more.
WAVES_AS_CARRIERS = 2  # So many waves of an angle are tried with every product of powers.
SUGGESTED_ARGUMENTS, MAX_SUGGESTED = 2, 10  # The residual suggests so many products, which give so many fine banks.
PLAIN_MOVES = 5  # So many common moves are tried beyond the most promising ones.
EXCHANGES = 3  # So many other units are tried in the place of each unit.
MAX_RANGE_TO_STRAIGHTEN = 1.0  # Over a wider range of its argument, an exponential is clearly no straight line.
VIEW_STEPS = 8  # A formula takes so many steps to become the inside of a function.

# --- Factors of the whole law (`separation`) ---

NEARLY_WHOLE, NEARLY_STRAIGHT = 0.15, 0.3  # All terms share a power that is so near whole, and bends so little.

# --- Long sums (`long_sums`) ---

MAX_ROWS_FOR_LONG_SUMS = 1000  # On more rows they cost as much as the rest of the search.
MAX_DICTIONARY_TERMS = 700  # A dictionary holds up to so many terms.
ROWS_PER_LONG_SUM_TERM, LONG_SUM_TERMS_PER_INPUT, MAX_LONG_SUM_TERMS = 2, 4, 24  # The forward selection goes so far.
MIN_NEW_SHARE_OF_LONG_SUM_TERM = 1e-11  # A term that adds less is lost in rounding.
GAIN_OF_ANY_TERM = 0.1  # Even a wrong term lowers the logarithm of the loss by so much.
LONG_SUMS_THINNED, LONG_SUMS_ENTERED = 4, 2  # So many of the best selections are thinned, and then entered.
SPARE_LONG_SUM_TERMS = 2  # A law has at most so many more terms than inputs.
PENALTY_OF_LONG_SUM_TERM = 15  # This is about what a term with two inputs costs.

# --- Short sums (`short_sums`) ---

MAX_INPUTS_FOR_SHORT_SUMS = 5  # Their cost grows with the fourth power of this.
MAX_INPUTS_FOR_ALL_PAIRS = 2  # With so few inputs, a sum of all terms fits with any piece, so pairs are tried.
SHAPES_PER_VIEW = 2  # A view proposes so many shapes from each bank,
SINGLES_RACED, PAIRS_RACED, TWINS_RACED = 10, 20, 3  # and so many of all the proposals are followed up.
SHORT_SUMS_THINNED = 6
SHORT_SUMS_ENTERED = 3

# --- Ratios (`ratios`) ---

MAX_DEGREE, MAX_TERMS_OF_A_POLYNOMIAL = 3, 21  # A longer one above and below the line can imitate any smooth law.
ROWS_PER_TERM_OF_A_POLYNOMIAL = 4
MAX_LOSS_RATIO_OF_A_RATIO = 2.0  # Full polynomials that fit so much worse than the best formula hold no law.
PENALTY_OF_FULL_TERM = 4  # Thinning goes astray in polynomials of a higher degree than the law needs.
RATIOS_THINNED, RATIOS_ENTERED = 3, 2

# --- The order of the search (`search`, `archive`) ---

MAX_SIZE, MAX_DEPTH = 12, 3  # A formula with more terms, or more layers of units, is not extended.
SIZES_BEYOND_THE_BEST = 1  # Nor is one that has over so many terms more than the best.
POOR_LOSS = 0.1  # A power law that leaves so much may lack a factor of both signs.
MOVES_BY_SIZE, MIN_MOVES = 48, 12  # Small formulas are few, and get more moves: the first number over 1 + their size.
RACED_ON, SET_FREE, ENTERED = 5, 2, 2  # So many moves get further steps, get all exponents freed, and are entered.
PENALTY_OF_UNROUNDED_TERM = 12  # This is about what a term will cost once it is rounded.
DECIMALS_OF_SAME_LOSS = 3  # Fits whose logarithms of the loss agree so far have found the same minimum.
NEARLY_EXACT_LOSS = 1e-16  # A move that reaches this is finished at once.
EXTENDED_BEFORE_LONG_SUMS = 2  # Most laws are found by so many extensions, which cost less.
SNAPPED = 4  # So many of the best moves are also tried with whole exponents.
PENALTY_OF_IRREGULAR_EXPONENT = 6  # An exponent that is not near a half will cost about so much.
MAX_EXTENDED_IN_NOISE = 2  # When only noise is left, so many formulas still get their turn,
MAX_EXTENDED_FOR_IMITATION = 10  # and so many on the first rows if the best looks like an imitation.
MAX_IRREGULARITIES_OF_A_LAW = 1  # A formula with more functions and irregular exponents together looks like one.
MAX_LOSS_OF_CLEAR_LAW = 1e-3  # More rows will not show a simpler formula than a plain one that leaves so little.
KEPT_FOR_MORE_ROWS = 8
GAIN_WORTH_A_SECOND_TRY = 20  # A skeleton is extended again if it has become so much better.
DELAY_PER_TERM = 0.6  # A formula waits so many turns for each of its terms,
DELAY_OFF_THE_FRONT = 1.0  # so many if a formula that is no larger is better,
DELAY_PER_IRREGULAR_EXPONENT = 1.0  # and so many for each exponent inside a unit that is neither whole nor a half.

# --- The judgement on all rows (`judgement`, `soundness`) ---

FINALISTS_ROUNDED_ANEW = 3
REWEIGHTINGS, LAST_REWEIGHTINGS = 2, 4  # A fit under relative errors takes so many rounds, and the answer so many.
DISPERSION_OF_DIGITS = 2  # Where the errors may be those of rounded digits, penalties count so many times.
LAWLIKE_SHARE, MIN_ROWS_OF_A_LAW = 1e-3, 30  # A formula that leaves so little of so many rows may have poles.
MAX_OVERSHOOT = 2.0  # Beside the rows, another may leave its range by so many times that range.
MAX_LEVERAGE = 0.998  # A row with more has a number of the formula to itself.
