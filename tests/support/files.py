"""Small files to attach."""

import io

from PIL import Image


def picture(size=(40, 20), kind="PNG", **options):
    file = io.BytesIO()
    Image.new("RGB", size, "teal").save(file, kind, **options)
    return file.getvalue()


def pdf(text):
    """A PDF of one page with this line on it."""
    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    page = writer.add_blank_page(300, 100)
    font = dictionary(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = dictionary(Font=dictionary(F1=font))
    drawing = DecodedStreamObject()
    drawing.set_data(f"BT /F1 12 Tf 10 50 Td ({text}) Tj ET".encode())
    page.replace_contents(drawing)
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()
