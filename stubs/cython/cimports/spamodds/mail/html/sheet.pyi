from spamodds.mail.html.sheet import StyleSheet as StyleSheet
