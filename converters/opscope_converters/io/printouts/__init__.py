"""Tensors as text. One grammar serves every program that prints them:

    text   = { remark | [ label ] run }
    run    = numbers, with separators and brackets between them
    label  = words before a colon, an equals sign or a call's bracket, perhaps with subscripts

`syntax` finds the runs, `lists` decides which of them are the tensor, and `numerals` says what each number means.
"""
