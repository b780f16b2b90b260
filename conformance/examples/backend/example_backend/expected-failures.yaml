# - file: memory/pointers.yaml
#   title: Subtracting an unsigned offset moves back
#   where: index == uint32
#   reason: The offset is negated in its own width.
