from spamodds.mail.html.tree import Tree as Tree
from spamodds.mail.html.tree import kind_of as kind_of
from spamodds.mail.html.tree import name_hash as name_hash
