// What a unit of a node's power would roughly give a ball about the point. It is never zero, so that no light is out of reach.
float nearness(LightNode node, vec3 point, float radius) {
    vec3 way = node.centre - point;
    float size = node.radius + radius, squared = max(max(dot(way, way), 0.25 * size * size), 1e-30);
    float one_sided = length(node.facing);
    float towards_point = min((one_sided * size - dot(node.facing, way)) * inversesqrt(squared), one_sided);
    return max(1.0 - one_sided + 2.0 * towards_point, 0.05) / squared;
}
