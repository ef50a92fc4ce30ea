# UNTESTED: this has never been built by a Docker engine. See docs/install.md.
# Its context is cli/target, where `mvn -DskipTests package` leaves the archive.
FROM eclipse-temurin:25-jre

ADD cellar-*.tar.gz /opt/
RUN mv /opt/cellar-* /opt/cellar \
 && ln -s /opt/cellar/bin/cellar /usr/local/bin/cellar \
 && useradd --system --create-home cellar \
 && install -d -o cellar -m 700 /data /credentials

USER cellar
VOLUME /data
EXPOSE 7070 7071
ENTRYPOINT ["cellar"]
CMD ["--help"]
