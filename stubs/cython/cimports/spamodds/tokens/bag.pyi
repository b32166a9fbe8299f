from spamodds.tokens.bag import Bag as Bag
