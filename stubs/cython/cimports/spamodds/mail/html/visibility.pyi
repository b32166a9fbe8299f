from spamodds.mail.html.visibility import Visibility as Visibility
