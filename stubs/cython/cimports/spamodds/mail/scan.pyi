from spamodds.mail.scan import Names as Names
from spamodds.mail.scan import find as find
from spamodds.mail.scan import search as search
