package record

var Quote = quote
