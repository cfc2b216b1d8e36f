"""The least that makes a PDF: pages of lines, where one that starts with # is a heading."""


def typeset(pages):
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    kids = []
    for lines in pages:
        stream = f"BT 72 740 Td 16 TL {' '.join(map(_shown, lines))} ET"
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
        page = "/Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"<<{page}/Contents {len(objects)} 0 R>>")
        kids.append(f"{len(objects)} 0 R")
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>"
    text, places = "%PDF-1.4\n", ""
    for number, body in enumerate(objects, 1):
        places += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{places}"
    return f"{text}{table}trailer<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n".encode()


def _shown(line):
    return f"/F {13 if line.startswith('#') else 10} Tf <{line.lstrip('# ').encode('ascii').hex()}> '"
