"""Sentences in five languages, and any number of different paragraphs made from them."""

from random import Random

#: For each language: subjects, what they did, and when or where.
_PARTS = {
    "is": (
        "Bóndinn á næsta bæ|Formaður félagsins|Gamla konan í þorpinu|Kennarinn okkar|Ungur sjómaður"
        "|Presturinn í sveitinni|Systir mín|Bæjarstjórinn",
        "sagði frá því að veðrið hefði verið mjög gott|gekk upp á fjallið með börnunum sínum"
        "|skrifaði langa grein um sögu héraðsins|keypti nýjan bát og fór til veiða"
        "|bauð öllum íbúunum í kaffi og kökur|hélt ræðu um framtíð skólans",
        "í síðustu viku|þegar fundinum var lokið|á meðan aðrir sváfu|eftir að það hætti að rigna"
        "|snemma á laugardaginn|þrátt fyrir mikinn kulda",
    ),
    "fo": (
        "Bóndin í grannabygdini|Formaðurin í felagnum|Tann gamla konan|Lærarin hjá okkum",
        "segði frá, at veðrið hevði verið sera gott|gekk niðan á fjallið saman við børnunum"
        "|skrivaði eina langa grein um søguna hjá Føroyum|keypti ein nýggjan bát í Havn",
        "í farnu viku|tá ið fundurin var liðugur|meðan hini svóvu|tíðliga leygarmorgunin",
    ),
    "nb": (
        "Bonden på nabogården|Lederen i foreningen|Den gamle kvinnen|Læreren vår",
        "fortalte at været hadde vært veldig bra|gikk opp på fjellet sammen med barna sine"
        "|skrev en lang artikkel om bygdas historie|kjøpte en ny båt og dro ut for å fiske",
        "i forrige uke|etter at møtet var ferdig|mens de andre sov|tidlig på lørdag",
    ),
    "de": (
        "Der Bauer von nebenan|Die Leiterin des Vereins|Die alte Frau|Unser Lehrer",
        "erzählte von dem schönen Wetter|ging mit den Kindern auf den Berg|kaufte ein neues Boot",
        "in der letzten Woche|nach der langen Sitzung|am frühen Samstag",
    ),
    "en": (
        "The farmer next door|The head of the society|An old woman in the village|Our teacher",
        "said that the weather had been very good|walked up the mountain with the children"
        "|wrote a long article on the history of the county|bought a new boat and went fishing",
        "last week|when the meeting was over|while the others slept|early on Saturday",
    ),
}


def prose(language, key="", sentences=5):
    """The same text for the same key."""
    random = Random(f"{language} {key}")
    parts = [each.split("|") for each in _PARTS[language]]
    return " ".join(" ".join(map(random.choice, parts)) + "." for _ in range(sentences))
