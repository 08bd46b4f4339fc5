"""The classes of the built-in domains. No glyph looks like another, in any domain, or like a digit."""

ALPHABETS = {
    # Latin, Greek and Cyrillic letters, and a typesetter's signs
    "print": "ABCDEFGHJKLMNPQRSTUVWXYZabefhijmnrty"
    "ΓΔΘΛΞΠΣΦΨΩαβγδζηλμξπσςω"
    "БДЖЛЦЧШЫЭЮЉЊЂѢЙ"
    "ÆÐÞŁØŒæðĦŦÇÑÅÜÉŠĞĘŘŽ"
    "&@#%?!$£¥€§¶¢¤«{‡®",
    # mathematics
    "chalk": "∀⊠∃∄⋉∇⋚∉±∓÷√∝∞∠∡∦∫∬∮∴∷∺∻≀≂≅≈≉≍≎≐≑≒≖≗≙≜≠≢≤≦≨≬≮≲≶≺≼⋐⊆⊊⊎⊏⊑⊕⊗⊙⊞⊢⊨⊸⋈⋔",
    # arrows, the planets, the zodiac, music and cards
    "neon": "←↑↔↕↗↘↜↞↣↥↩↫↭↯↰↴↶↺⇄⇅⇈⇋⇒⇓⇕⇖⇝⇞☿♀♂♃♄♅♆♇♈♉♊♋♌♍♎♏♐♑♒♓♩♪♫♬♮♠♣♥♦★☽☄⚡☇➤☍",
    # pictures
    "stamp": "☀☁☂☃☎☑☕☘☚☝☠☢☣☤⚱✆⚕⚄✑☮☯☸☹☻♔♕♖♗♘♙♨♻♿⚐⚒⚓⚔⚖⚗⚘⚙⚛⚜⚠✂✇✈✉✌✍✎✒✦✚✜❂✤✪✺✿❄❖❝❦",
    # Armenian, Georgian, Lao and Tifinagh
    "mosaic": "ԱԲԴԵԹԺԽԾՃՄՋՆՇՉՊՌՎՔՖթխևაბგდეთლმჟრსტუფქღყშცწჭჯກຈຊຍຕທຜມຢລສຫຮⴳⴼⵖⵄⵅⵥⴶ",
}
