from spamodds.mail.html.declarations import Declarations as Declarations
from spamodds.mail.html.declarations import skip_to as skip_to
