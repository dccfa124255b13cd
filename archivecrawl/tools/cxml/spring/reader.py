"""Turns the elements of a cxml file, and of the files that it imports, into beans."""

import re
from pathlib import PurePosixPath

from archivecrawl.common.errors import JobError
from archivecrawl.tools.cxml.spring.beans import (
    COLLECTIONS,
    Bean,
    Beans,
    Unreadable,
    Untranslatable,
    Value,
)
from archivecrawl.tools.cxml.spring.elements import MAX_DEPTH, Element, parse_xml
from archivecrawl.tools.cxml.spring.files import SourceFiles

MAX_SIZE = 20_000_000
MAX_VALUES = 500_000
_MAX_FILES = 100

#: Elements that are short for a bean of a class.
_SHORT_FORMS = {
    "util:list": "ListFactoryBean",
    "util:set": "SetFactoryBean",
    "util:map": "MapFactoryBean",
    "util:properties": "PropertiesFactoryBean",
    "context:property-placeholder": "PropertyPlaceholderConfigurer",
    "context:property-override": "PropertyOverrideConfigurer",
}
_WITHOUT_EFFECT = ("description", "meta", "qualifier", "context:annotation-config")


def read_beans(content: bytes, source: str, files: SourceFiles) -> Beans:
    """Raises JobError for what is not Spring's XML, or is beyond the limits above."""
    reader = _Reader(source, files)
    reader.declare_file(content, source, PurePosixPath())
    return reader.filled()


class _Reader:
    """Declares every outermost bean first, since a reference may come before its bean."""

    def __init__(self, source: str, files: SourceFiles) -> None:
        self._source = source
        self._files = files
        self._beans = Beans()
        self._declared: dict[Bean, Element] = {}
        self._aliases: list[Element] = []
        self._file_count = self._value_count = self._depth = 0

    def declare_file(self, content: bytes, source: str, folder: PurePosixPath) -> None:
        self._file_count += 1
        if self._file_count > _MAX_FILES:
            raise JobError(f"{self._source}: it imports more than {_MAX_FILES} files, or itself.")
        root = parse_xml(content, source)
        if root.tag != "beans":
            hint = " Migrate it to Heritrix 3 first." if root.tag == "crawl-order" else ""
            raise JobError(f"{source}: it begins with <{root.tag}>, and not with <beans>.{hint}")
        self._declare_all(root, folder)

    def filled(self) -> Beans:
        by_name = self._beans.by_name
        for alias in self._aliases:
            if alias.get("name") in by_name:
                by_name[alias.get("alias")] = by_name[alias.get("name")]
        for bean, element in self._declared.items():
            # A later bean of the same name replaces an earlier one.
            if by_name.get(bean.name, bean) is bean:
                self._fill(bean, element)
        return self._beans

    def _declare_all(self, root: Element, folder: PurePosixPath) -> None:
        for element in _content(root):
            if element.tag == "alias":
                self._aliases.append(element)
            elif element.tag == "beans" and not element.get("profile"):
                self._declare_all(element, folder)
            elif element.tag == "import":
                self._import(element, folder)
            else:
                names = re.findall(r"[^\s,;]+", f"{element.get('id')} {element.get('name')}")
                bean = Bean(names[0] if names else f"line {element.line}")
                self._beans.by_name |= dict.fromkeys(names, bean)
                self._declared[bean] = element

    def _import(self, element: Element, folder: PurePosixPath) -> None:
        path = folder / element.get("resource")
        bean = Bean(f"line {element.line}", "<import>")
        self._beans.all.append(bean)
        try:
            content = self._files.content(str(path), MAX_SIZE)
        except Untranslatable as error:
            bean.properties["resource"] = Unreadable(str(error))
        else:
            bean.properties["resource"] = str(path)
            self.declare_file(content, str(path), path.parent)

    def _fill(self, bean: Bean, element: Element) -> Bean:
        self._beans.all.append(bean)
        bean.is_abstract = element.get("abstract") == "true"
        if element.tag == "bean":
            for each in self._lineage(element):
                bean.class_name = each.get("class").strip() or bean.class_name
                self._set_properties(bean, each)
            bean.class_name = bean.class_name or "<bean>"
            return bean
        bean.class_name = _SHORT_FORMS.get(element.tag, f"<{element.tag}>")
        if element.tag in _SHORT_FORMS:
            if location := element.get("location"):
                bean.properties["locations"] = location
            if name := COLLECTIONS.get(bean.class_name):
                bean.properties[name] = self._collection(element, bean, bean.name)
        return bean

    def _lineage(self, element: Element) -> list[Element]:
        """A bean's element, after those of its parents."""
        lineage = [element]
        while name := lineage[0].get("parent"):
            parent = self._beans.by_name.get(name)
            if not parent or len(lineage) > MAX_DEPTH:
                cause = "is its own ancestor" if parent else "is not declared"
                raise JobError(f'{self._source}, line {element.line}: the parent "{name}" {cause}.')
            lineage.insert(0, self._declared[parent])
        return lineage

    def _set_properties(self, bean: Bean, element: Element) -> None:
        properties = bean.properties
        for attribute, text in element.attributes.items():
            if attribute.startswith("p:"):
                name = re.sub("-(.)", lambda dash: dash[1].upper(), attribute.removesuffix("-ref"))
                properties[name[2:]] = self._reference(text) if attribute.endswith("-ref") else text
            elif attribute.startswith(("c:", "factory-")):
                properties[attribute] = text
        for child in _content(element):
            name = child.get("name") if child.tag == "property" else child.tag
            value, held = self._held(child, bean, f"{bean.name}.{name}"), properties.get(name)
            if any(each.get("merge") == "true" for each in child.children):
                if isinstance(held, list) and isinstance(value, list):
                    value = held + value
                elif isinstance(held, dict) and isinstance(value, dict):
                    value = held | value
            properties[name] = value

    def _held(self, element: Element, outer: Bean, place: str) -> Value:
        """The value of a property or of a map's entry, as an attribute or as a child."""
        if "value" in element.attributes:
            return element.get("value")
        if name := element.get("ref") or element.get("value-ref"):
            return self._reference(name)
        inner = [child for child in _content(element) if child.tag != "key"]
        return self._value(inner[0], outer, place) if inner else Unreadable("it has no value")

    def _value(self, element: Element, outer: Bean, place: str) -> Value:
        self._value_count += 1
        # Parents are copied, so a small file could describe beans without end.
        if self._value_count > MAX_VALUES or self._depth > MAX_DEPTH:
            raise JobError(
                f"{self._source}, line {element.line}: the beans are nested more than {MAX_DEPTH} "
                f"deep, or have more than {MAX_VALUES:,} values."
            )
        self._depth += 1
        try:
            match element.tag:
                case "value":
                    return element.text
                case "null":
                    return None
                case "ref":
                    return self._reference(element.get("bean") or element.get("local"))
                case "idref":
                    return element.get("bean") or element.get("local")
                case "list" | "set" | "array" | "map" | "props":
                    return self._collection(element, outer, place)
            return self._fill(Bean(element.get("id") or place, outer=outer), element)
        finally:
            self._depth -= 1

    def _collection(self, element: Element, outer: Bean, place: str) -> Value:
        children = _content(element)
        if element.tag.endswith(("props", "properties")):
            return {child.get("key"): child.text.strip() for child in children}
        if element.tag.endswith("map"):
            keyed = ((_key(child), child) for child in children)
            return {key: self._held(child, outer, f"{place}[{key}]") for key, child in keyed}
        return [self._value(child, outer, f"{place}[{n}]") for n, child in enumerate(children)]

    def _reference(self, name: str) -> Value:
        return self._beans.by_name.get(name) or Unreadable(f'there is no bean called "{name}"')


def _content(element: Element) -> list[Element]:
    return [child for child in element.children if child.tag not in _WITHOUT_EFFECT]


def _key(entry: Element) -> str:
    spelled = (each.text for key in entry.children if key.tag == "key" for each in key.children)
    return entry.get("key") or next(spelled, "")
