from math import fabs as fabs
from math import log as log
from math import log1p as log1p
from math import sqrt as sqrt
